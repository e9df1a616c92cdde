# frozen_string_literal: true

module Muster
  # Asks a Hiera backend about many keys in one request, and finds those that it lacks on given grounds: after just
  # these reads, with just this code. The compile may never ask for some of the keys, so a call is cut short before it
  # does or says anything else.
  module Batch
    class << self
      # A verdict for each of the first keys. The compiler asks about the others one by one.
      def run(path, choice, keys, options, notes, code)
        Functions.load(path)
        context = Puppet::Pops::Lookup::Context
        return [] unless FileData.intact?

        @texts = {}
        sum = options.hash
        verdicts = []
        keys.each do |key|
          verdicts << lacks?(notes, code) { Functions.call(path, choice, [key, options, context.new(0, key.dup)], nil) }
          return [] unless options.hash == sum
        end
        FileData.intact? ? verdicts : []
      end

      # A file is read once for all the keys, and each of them says what the first did.
      def text_of(path)
        said, text = @texts[path]
        if text
          said.each { |message| Channel.note(*message) }
        else
          known = @said.size
          text = File.read(path)
          @texts[path] = [@said.drop(known), text]
        end
        text.dup
      end

      private

      def lacks?(notes, code, &call)
        frame = Frame.new
        frame.backend = true
        @said = []
        Channel.listener = lambda do |message|
          frame.taint(:stateful) if message[0].start_with?('keeps_')
          throw :strayed unless message == notes[@said.size]
          @said << message
        end
        missed = Frame.within(frame) { misses?(frame, &call) }
        missed && @said == notes && frame.purity == :pure && !frame.seeded && frame.reads.keys == code
      ensure
        Channel.listener = nil
        Frame.current.units.update(frame.units)
        Frame.current.taint(:stateful) if frame.purity == :stateful || frame.seeded
      end

      def misses?(frame)
        catch(:strayed) do
          catch(:no_such_key) do
            yield
            return false
          end
          frame.report
          return true
        end
        false
      rescue StandardError, ScriptError
        false
      end
    end
  end
end
