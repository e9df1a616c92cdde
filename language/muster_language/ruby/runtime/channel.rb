# frozen_string_literal: true

module Muster
  # Lines of JSON to and from the compiler. While we wait for an answer, it may make requests of its own.
  module Channel
    @said = 0

    class << self
      def open(input, output)
        @input = IO.for_fd(input, 'r:utf-8')
        @output = IO.for_fd(output, 'wb')
        @input.close_on_exec = @output.close_on_exec = true
      end

      # How many things have been said, apart from requests for code, which only the first call to need it makes.
      attr_reader :said
      # While there is one, it is given all that would be said, and the compiler hears nothing.
      attr_accessor :listener

      def ask(*question)
        throw :strayed if @listener
        note(*question)
        message = read
        until message[0] == '=' || message[0] == '!'
          serve(message)
          message = read
        end
        raise Failure.relayed(*message.drop(1)) if message[0] == '!'

        value = block_given? ? yield(message[1]) : message[1]
        Frame.current.changes.refresh(message[2]) if message[2]
        value
      end

      # Says something that needs no answer. It goes out with the next thing that does.
      def note(*message)
        Code.said_while_loading(message[0]) if Code.loading
        @said += 1 unless message[0] == 'code'
        @listener ? @listener.call(message) : @output.write(Wire.write(message), "\n")
      end

      def send_final(message)
        # A signal handler may not use the buffer's lock.
        IO.for_fd(@output.fileno, 'wb', autoclose: false).syswrite("\n#{JSON.generate(message)}\n")
      end

      def read
        @output.flush
        Wire.read(@input.gets("\n") || Failure.leave)
      end

      def serve(request)
        case request[0]
        when 'scope' then Frame.next_scope = request[1]
        when 'end' then Failure.leave
        else answer(request)
        end
      end

      private

      def answer(request)
        lines = Requests.answer(request)
        @output.write(lines[0], "\n", lines[1], "\n")
        served = true
      ensure
        # break, return or throw is on its way out of a block, and the compiler must unwind with us.
        unless served
          @output.write(%(["left"]\n[[],"impure",[],[]]\n))
          read
        end
      end
    end
  end
end
