# frozen_string_literal: true

module Muster
  # What backends' blocks have made of files in this compile. A block runs again unless that would surely give the same.
  module FileData
    Entry = Struct.new(:text, :data, :sum, :reads) do
      def intact? = data.hash == sum
    end

    @entries = {}

    # A batch looks for changes only before and after all of its calls.
    def self.intact? = @entries.each_value.all?(&:intact?)

    def self.fetch(path, text, &block)
      frame = Frame.current
      key = [path, block.source_location]
      entry = @entries[key]
      if entry&.text == text && (Channel.listener || entry.intact?)
        frame.reads.update(entry.reads)
        return entry.data
      end
      said = Channel.said
      data = yield text.dup
      @entries[key] = Entry.new(text, data, data.hash, frame.reads.dup) if said == Channel.said
      data
    end
  end
end

module Puppet::Pops
  module Lookup
    extend Muster::Partial

    # What a Hiera backend is handed. The compiler keeps its cache, for one compile.
    class Context
      extend Muster::Partial

      # `uncached_key` is one that the cache lacks as the call begins.
      def initialize(handle, uncached_key)
        @handle = handle
        @uncached_key = uncached_key
        @said = Muster::Channel.said
        freeze
      end

      %w[cache_all environment_name module_name].each do |name|
        define_method(name) { |*arguments| __run(name, *arguments) }
      end

      def not_found = Muster::Frame.current.backend? ? throw(:no_such_key) : __run('not_found')

      def interpolate(value)
        catch(:needs_compiler) { return __copy(value, 0) }
        __run('interpolate', value)
      end

      def cache_has_key(key)
        return false if @uncached_key && @uncached_key == key && @said == Muster::Channel.said

        __run('cache_has_key', key)
      end

      def cache(key, value)
        changes = Muster::Frame.current.tap(&:report).changes
        Muster::Channel.note('cache', @handle, key, value)
        changes.lend(value)
      end

      def cached_value(key)
        changes = Muster::Frame.current.tap(&:report).changes
        Muster::Channel.ask('context', @handle, 'cached_value', [key]) { |value| changes.lend(value) }
      end

      def cached_entries(&block)
        entries = __run('cached_entries')
        block ? entries.each(&block) && nil : Types::Iterable.new(entries, true)
      end

      def cached_file_data(path, &block)
        text = Muster::Channel.listener ? Muster::Batch.text_of(path) : File.read(path)
        block ? Muster::FileData.fetch(path, text, &block) : text
      end

      def explain
        return unless Muster::Channel.ask('context', @handle, 'explaining', [])

        Muster::Channel.ask('context', @handle, 'explain', [yield.to_s])
      end

      def invocation = Invocation.new(Puppet::Parser::Scope.__caller)

      def __parts = ['handle', @handle]

      private

      def __run(method, *arguments) = Muster::Frame.current.run('context', @handle, method, arguments)

      # What interpolating gives for plain data that has nothing to fill in.
      def __copy(value, depth)
        throw :needs_compiler if depth > Muster::Wire::DEPTH_LIMIT || Muster::View === value

        case value
        when String then value.valid_encoding? && !value.include?('%{') ? value.dup : throw(:needs_compiler)
        when Integer, Float, true, false, nil then value
        when Array then value.map { |item| __copy(item, depth + 1) }
        when Hash then value.to_h { |key, item| [__copy(key, depth + 1), __copy(item, depth + 1)] }
        else throw :needs_compiler
        end
      end
    end

    # The scope of a lookup, with the values that override Hiera's and those that fill in for them.
    class Invocation
      extend Muster::Partial

      attr_reader :scope, :override_values, :default_values

      def initialize(scope, override_values = {}, default_values = {})
        @scope = scope
        @override_values = override_values
        @default_values = default_values
      end
    end

    module HieraConfig
      extend Muster::Partial

      def self.symkeys_to_string(data)
        case data
        when Hash then data.to_h { |key, value| [key.is_a?(Symbol) ? key.to_s : key, symkeys_to_string(value)] }
        when Array then data.map { |item| symkeys_to_string(item) }
        else data
        end
      end
    end

    def self.lookup(name, type, default, has_default, merge, invocation, &block)
      options = { 'value_type' => type, 'merge' => merge, 'override' => invocation.override_values,
                  'default_values_hash' => invocation.default_values }.compact
      options['default_value'] = default if has_default
      invocation.scope.call_function('lookup', [name, options], &block)
    end
  end

  # One of the ways in which Hiera merges.
  class MergeStrategy
    extend Muster::Partial

    def self.strategy(merge) = new(merge.is_a?(Symbol) ? merge.to_s : merge)

    def self.merge(high, low, merge) = strategy(merge).merge(high, low)

    def initialize(merge)
      @merge = merge
    end

    def merge(high, low) = Muster::Channel.ask('merge', @merge, high, low)
  end
end
