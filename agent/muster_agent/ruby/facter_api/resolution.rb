# One way to find a fact's value: its conditions, its weight, and its code or chunks.
module Facter
  module Util
    class Resolution
      attr_accessor :name, :timeout

      class << self
        %i[exec which].each { |name| define_method(name) { |*arguments| Core::Execution.send(name, *arguments) } }

        def with_env(values, &block)
          Core::Execution.with_env(values, &block)
        end
      end

      def initialize(name, options)
        @name = name
        @weight = options[:weight]
        @timeout = options[:timeout]
        @conditions = []
        @chunks = {}
        @code = proc { options[:value] } if options.key?(:value)
      end

      def confine(facts = nil, &test)
        if facts.is_a?(Hash)
          facts.each { |name, allowed| @conditions << -> { allowed?(Facter.value(name), allowed) } }
        elsif facts
          @conditions << -> { Facter.value(facts).then { |found| !found.nil? && test.call(lower(found)) } }
        else
          @conditions << test
        end
      end

      def has_weight(weight)
        @weight = weight
      end

      def weight
        @weight || @conditions.size
      end

      def setcode(command = nil, &block)
        @code = block || proc { Core::Execution.execute(command, on_fail: nil).then { |text| text unless text == '' } }
      end

      def chunk(name, options = {}, &block)
        @chunks[name] = [Array(options[:require]), block]
      end

      def aggregate(&block)
        @aggregate = block
      end

      # Each gathering is a new process, so nothing is ever flushed.
      def on_flush; end

      def suitable?
        @conditions.all? do |condition|
          condition.call
        rescue StandardError
          false
        end
      end

      def value
        Timeout.timeout(timeout) { @chunks.empty? ? @code&.call : aggregated }
      end

      private

      def lower(value)
        value.is_a?(String) || value.is_a?(Symbol) ? value.to_s.downcase : value
      end

      def allowed?(found, allowed)
        !found.nil? && [allowed].flatten.any? { |each| lower(each) === lower(found) }
      end

      def aggregated
        results = Hash.new do |done, name|
          needs, code = @chunks.fetch(name)
          done[name] = code.call(*needs.map { |need| done[need] })
        end
        chunks = @chunks.keys.to_h { |name| [name, results[name]] }
        @aggregate ? @aggregate.call(chunks) : chunks.values.reduce { |left, right| merge(left, right) }
      end

      def merge(left, right)
        return left || right if left.nil? || right.nil?
        return left + right if left.is_a?(Array) && right.is_a?(Array)
        raise ArgumentError, 'two chunks give a value for the same key' unless left.is_a?(Hash) && right.is_a?(Hash)

        left.merge(right) { |_, first, second| merge(first, second) }
      end
    end
  end
end
