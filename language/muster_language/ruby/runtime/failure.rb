# frozen_string_literal: true

module Muster
  # Turns whatever goes wrong into a message with a file and line.
  module Failure
    # These are no StandardErrors, so that a bare `rescue` does not turn one into a wrong result.
    class Unsupported < NotImplementedError
      def initialize(name) = super("muster's Puppet API for Ruby has no #{name}")
    end

    # A change to Puppet's own workings, which our compiler would not follow.
    class Refused < NotImplementedError
      def initialize(subject) = super("Ruby changes #{subject}. muster's compiler cannot follow that change")
    end

    class Limit < ScriptError; end
    class Jump < ScriptError; end

    # An exception of the compiler's, on its way through Ruby.
    module Relayed
      attr_accessor :origin
    end

    LEAVE = Kernel.method(:exit!)
    MESSAGE_LIMIT = 4000

    class << self
      def leave = LEAVE.call(0)

      def guard(lifeline, memory)
        @memory = memory
        Process.setrlimit(:DATA, *Process.getrlimit(:DATA).then { |soft, hard| [[soft, memory].min, hard] })
        pipe = IO.for_fd(lifeline).tap { |io| io.close_on_exec = true }
        Thread.new { pipe.read && Process.kill(:KILL, 0) }
        trap(:USR2) do
          Channel.send_final(['failed', '', *place(caller)])
          leave
        end
        refuse_exits
        refuse_huge_ranges
      end

      # A function in Ruby that calls another gets the very exception that the other raised.
      def relayed(number, kind, message)
        text, original = @last
        error = kind == 'error' && text && message.start_with?(text) ? original.dup : type_of(kind).new(message)
        error.extend(Relayed).origin = [Frame.current, number, error.message]
        error
      end

      def outcome(error)
        frame, number, message = error.origin if error.is_a?(Relayed)
        backtrace = error.backtrace || []
        return ['raised', number, *place(backtrace)] if frame.equal?(Frame.current) && message == error.message

        Frame.current.taint(error.is_a?(NoMemoryError) ? :stateful : :impure)
        backtrace = [*error.message.scrub.lines, *backtrace] if error.is_a?(SyntaxError)
        text = Wire.readable(describe(error))[0, MESSAGE_LIMIT]
        @last = [text, error] if Frame.stack.size > 1 && !text.empty?
        ['failed', text, *place(backtrace)]
      rescue StandardError, ScriptError, SystemStackError
        Frame.current.taint(:impure)
        ['failed', 'Ruby raised an exception that cannot be described', nil, 0]
      end

      # The innermost line of a module's own Ruby.
      def place(backtrace)
        backtrace.each do |entry|
          found = /\A(.+?):(\d+)(?::|\z)/.match(entry) or next
          path = Code.path_of(found[1])
          return [path, found[2].to_i] if path
        end
        [nil, 0]
      end

      private

      def type_of(kind)
        { 'error' => Puppet::ParseError, 'call' => ArgumentError, 'lookup' => Puppet::DataBinding::LookupError,
          'break' => StopIteration }.fetch(kind, Jump)
      end

      def describe(error)
        case error
        when SystemExit then 'Ruby code tried to end the process'
        when NoMemoryError then "Ruby needs more than its #{@memory >> 20} MiB of memory"
        when SystemStackError then 'Ruby calls are nested too deeply. Is there an endless recursion?'
        when SyntaxError then "Ruby cannot parse this: #{error.message.scrub.lines.first.sub(/\A.*?:\d+: /, '').chomp}"
        when NameError, FrozenError then without_values(error)
        when Unsupported, Refused, Limit, Puppet::Error, RuntimeError
          error.message.empty? ? "Ruby raised #{error.class}" : error.message
        else "#{error.message} (#{error.class})"
        end
      end

      # Ruby's own messages show the receiver, which may be a secret.
      def without_values(error)
        return error.message if error.message.start_with?('uninitialized')

        receiver = error.receiver
        subject = receiver.nil? || receiver.is_a?(Module) ? receiver.inspect : "a #{receiver.class.name || 'template'}"
        return "Ruby cannot change #{subject} that is frozen" if error.is_a?(FrozenError)

        "#{error.name} is not defined for #{subject}"
      rescue ArgumentError
        error.message
      end

      def refuse_exits
        [Kernel, Kernel.singleton_class, Process.singleton_class].each do |owner|
          %i[exit! exec daemon].each do |name|
            next unless owner.method_defined?(name) || owner.private_method_defined?(name)

            owner.define_method(name) { |*| raise SystemExit }
            owner.send(:private, name) if owner == Kernel
          end
        end
      end

      def refuse_huge_ranges
        guard = Module.new do
          def to_a
            count = size if self.begin.is_a?(Integer)
            count && count >= ITEM_LIMIT ? Wire.too_many(count) : super
          end
        end
        [Range, Enumerator::ArithmeticSequence].each { |type| type.prepend(guard) }
      end
    end
  end

  # Makes a class or module of our Puppet API fail by name for the parts that it lacks.
  module Partial
    module Methods
      def method_missing(name, *)
        raise Failure::Unsupported, is_a?(Module) ? "#{self}.#{name}" : "#{self.class}##{name}"
      end

      def respond_to_missing?(*) = false
    end

    include Methods

    def self.extended(owner)
      owner.include(Methods) if owner.is_a?(Class)
    end

    def const_missing(name) = raise(Failure::Unsupported, "#{self}::#{name}")
  end
end
