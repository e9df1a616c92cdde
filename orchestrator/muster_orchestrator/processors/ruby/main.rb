# frozen_string_literal: true

# The process of one report processor. The first message names it, and each later one is a report.
# Every message gets one answer, with what was logged since the last and the error if there was one.

require 'json'

module Muster
  # The socket to the orchestrator. Each message is JSON, after its length in four bytes.
  class Pipe
    def initialize(descriptor)
      @socket = IO.new(descriptor, 'r+b')
      @socket.close_on_exec = true
      @socket.sync = true
    end

    # A message, or nil once the orchestrator has nothing more to ask.
    def receive
      length = @socket.read(4) or return
      JSON.parse(@socket.read(length.unpack1('N')).force_encoding('UTF-8'))
    end

    def answer(message)
      text = JSON.generate(message)
      @socket.write([text.bytesize].pack('N'), text)
    end
  end

  # What the processor has logged. It is bounded, so that a flood costs the orchestrator nothing.
  module Journal
    MOST_LINES = 1000
    LONGEST_LINE = 2000
    LOCK = Mutex.new
    @lines = []
    @dropped = 0

    class << self
      def add(level, message)
        LOCK.synchronize do
          @lines.size < MOST_LINES ? @lines << [level.to_s, bounded(message)] : @dropped += 1
        end
        nil
      end

      def take
        LOCK.synchronize do
          lines = @dropped.zero? ? @lines : @lines << ['warning', "#{@dropped} more lines are left out"]
          @lines = []
          @dropped = 0
          lines
        end
      end

      def bounded(text) = text.to_s[0, LONGEST_LINE].dup.force_encoding('UTF-8').scrub
    end
  end

  class Host
    MEMORY_BYTES = 2**30
    NICENESS = 10

    def initialize(pipe)
      @pipe = pipe
    end

    def serve
      confine
      start = @pipe.receive
      answer { load_processor(start) }
      while (report = @pipe.receive)
        answer { process(report) }
      end
      # A processor may have left its sending to a thread.
      (Thread.list - [Thread.current, @watchdog]).each(&:join)
    end

    private

    def confine
      Process.setrlimit(:DATA, [MEMORY_BYTES, Process.getrlimit(:DATA).last].min)
      Process.setpriority(Process::PRIO_PROCESS, 0, [NICENESS, Process.getpriority(Process::PRIO_PROCESS, 0)].max)
      lifeline = $stdin.dup
      [$stdin, $stdout, $stderr].each { |stream| stream.reopen(File::NULL) }
      # The orchestrator holds the other end, so this process and its children don't outlive it.
      @watchdog = Thread.new do
        lifeline.read
        Process.kill('KILL', 0)
      end
    end

    def load_processor(start)
      %w[puppet report http].each { |part| require_relative "api/#{part}" }
      Puppet.start(start['version'], start['settings'], start['libdirs'])
      name = start['name']
      require "puppet/reports/#{name}"
      @processor = Puppet::Reports.report(name)
      raise Puppet::Error, "puppet/reports/#{name}.rb does not register a report named #{name}" unless @processor
    end

    def process(data)
      Puppet::Transaction::Report.from_data_hash(data).extend(@processor).process
    end

    def answer
      error = begin
        yield
        nil
      rescue Exception => e # Also `exit`, a syntax error, and the end of the stack or of memory.
        explain(e)
      end
      @pipe.answer('error' => error, 'logs' => Journal.take)
    end

    def explain(error)
      line = error.backtrace&.find { |each| each.include?('/puppet/reports/') }
      place = line && line[%r{puppet/reports/[^:]+:\d+}]
      Journal.bounded([place, error.class, error.message].compact.join(': '))
    end
  end
end

Muster::Host.new(Muster::Pipe.new(Integer(ARGV.shift))).serve
