# frozen_string_literal: true

# The corners of Puppet::Pops that functions reach into: serialisation, resource types, adapters and numbers.
module Puppet::Pops
  module Serialization
    extend Muster::Partial

    module ToDataConverter
      extend Muster::Partial

      def self.convert(value, options = {})
        return Muster::Channel.ask('to_data', value) if options.fetch(:rich_data, true)

        ToStringifiedConverter.convert(value)
      end
    end

    # Plain data stays as it is, and anything else becomes its text.
    module ToStringifiedConverter
      extend Muster::Partial

      def self.convert(value, _options = {})
        case value
        when nil, true, false, String, Integer, Float then value
        when Array then value.map { |item| convert(item) }
        when Hash then value.to_h { |key, item| [convert(key).to_s, convert(item)] }
        when Regexp then value.inspect
        else value.to_s
        end
      end
    end

    module FromDataConverter
      extend Muster::Partial

      def self.convert(data, _options = {}) = Muster::Channel.ask('from_data', data)
    end
  end

  module Adaptable
    extend Muster::Partial

    # Puppet's way to attach a module's own object to a scope, a catalog or a compiler.
    class Adapter
      class << self
        def get(host) = host.instance_variable_get(:@adapters)&.[](self)

        def adapt(host, &block) = get(host)&.tap { |adapter| block&.call(adapter, host) } || adapt_new(host, &block)

        def adapt_new(host)
          adapter = create_adapter(host)
          host.instance_variable_set(:@adapters, { **host.instance_variable_get(:@adapters).to_h, self => adapter })
          yield adapter, host if block_given?
          adapter
        end

        def create_adapter(_host) = new

        def clear(host) = host.instance_variable_get(:@adapters)&.delete(self)
      end
    end
  end

  module Utils
    extend Muster::Partial

    def self.to_n(value) = value.is_a?(String) ? Muster::Channel.ask('number', value) : (value if value.is_a?(Numeric))

    def self.is_numeric?(value) = !to_n(value).nil?
  end

  module Parser
    extend Muster::Partial

    # Has the compiler evaluate Puppet code.
    class EvaluatingParser
      extend Muster::Partial

      def self.singleton = new

      def evaluate_string(scope, code, file = nil)
        frame = Muster::Frame.current
        frame.run('evaluate', scope.__which, code, file || 'code from Ruby').tap { frame.variables.clear }
      end
    end
  end

  module Evaluator
    extend Muster::Partial

    module Runtime3ResourceSupport
      extend Muster::Partial

      def self.find_resource_type_or_class(_scope, name) = name == 'class' ? name : Puppet::Resource::Type.find(name)

      def self.find_resource_type(_scope, name)
        found = Puppet::Resource::Type.find(name)
        found unless found&.type == :hostclass
      end
    end
  end
end
