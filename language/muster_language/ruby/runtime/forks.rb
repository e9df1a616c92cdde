# frozen_string_literal: true

module Muster
  # Keeps nodes apart. The first process only loads code, and each compile is served by a fork of it that ends with that
  # compile. So whatever a module keeps, wherever it keeps it, is gone before the next node.
  #
  # Parent and fork share the pipes, and take turns: the parent reads nothing while a fork lives, and the compiler sends
  # nothing between `fork` and `forked`, or between `end` and `ended`.
  module Forks
    FORK = Process.method(:fork)
    WAIT = Process.method(:wait2)

    @loaded = []

    class << self
      def serve
        while true
          request = Channel.read
          case request[0]
          when 'begin' then Requests.begin_compile(*request.drop(1))
          when 'preload' then preload(request)
          when 'fork' then await(Libraries.quietly(&FORK) || serve_compile)
          end
        end
      end

      # Notes a request that would have the parent load what this fork has just loaded.
      def offer(*request) = @loaded << request

      def take_offers = @loaded.slice!(0..)

      private

      def preload(request)
        Channel.serve(request)
        @has_garbage = true
      end

      def serve_compile
        State.count_threads
        Channel.note('forked', $PROCESS_ID)
        Channel.serve(Channel.read) while true
      end

      def await(pid)
        status = WAIT.call(pid).last
        end_as(status) unless status.success?
        tidy if @has_garbage
        Channel.note('ended')
      end

      # A fork that had to collect garbage would copy most of our memory. So would one whose malloc had to merge and
      # sort the freed chunks, which it does at the next large request, some thousands at a time.
      def tidy
        GC.start
        8.times { String.new(capacity: 60_000).clear }
        @has_garbage = false
      end

      # The compiler sees only this process, so it goes the way that its fork went.
      def end_as(status)
        Process.kill(:KILL, $PROCESS_ID) if status.termsig == Signal.list['KILL']
        Failure::LEAVE.call(status.exitstatus || (128 + status.termsig))
      end
    end
  end
end
