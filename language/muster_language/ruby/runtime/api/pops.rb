# frozen_string_literal: true

# The corners of Puppet::Pops that functions reach into: lookup contexts, serialisation and resource types.
module Puppet::Pops
  module Lookup
    extend Muster::Partial

    # What a Hiera backend is handed. The compiler keeps its cache, for one compile.
    class Context
      extend Muster::Partial

      def initialize(handle)
        @handle = handle
      end

      %w[not_found interpolate cache_all cache_has_key environment_name module_name].each do |name|
        define_method(name) { |*arguments| Muster::Frame.current.run('context', self, name, arguments) }
      end

      def cache(key, value)
        changes = Muster::Frame.current.tap(&:report).changes
        Muster::Channel.ask('context', self, 'cache', [key, value]) { changes.lend(value) }
      end

      def cached_value(key)
        changes = Muster::Frame.current.tap(&:report).changes
        Muster::Channel.ask('context', self, 'cached_value', [key]) { |value| changes.lend(value) }
      end

      def cached_entries(&block)
        entries = Muster::Frame.current.run('context', self, 'cached_entries', [])
        block ? entries.each(&block) && nil : Types::Iterable.new(entries, true)
      end

      def cached_file_data(path)
        text = File.read(path)
        block_given? ? yield(text) : text
      end

      def explain
        return unless Muster::Channel.ask('context', self, 'explaining', [])

        Muster::Channel.ask('context', self, 'explain', [yield.to_s])
      end

      def __parts = ['handle', @handle]
    end
  end

  module Serialization
    extend Muster::Partial

    module ToDataConverter
      extend Muster::Partial

      def self.convert(value, options = {})
        raise Muster::Failure::Unsupported, "#{self}.convert without rich_data" unless options.fetch(:rich_data, true)

        Muster::Channel.ask('to_data', value)
      end
    end

    module FromDataConverter
      extend Muster::Partial

      def self.convert(data, _options = {}) = Muster::Channel.ask('from_data', data)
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
