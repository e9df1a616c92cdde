# frozen_string_literal: true

module Muster
  # Notices when a module's Ruby keeps something where the next node's compile would find it: in a global, a class or
  # module, a closure, or a class of Ruby's own. The process then serves no other compile.
  module State
    CORE = [Object, Kernel, Module, Class, Comparable, Enumerable, String, Symbol, Array, Hash, Integer, Float, Numeric,
            NilClass, TrueClass, FalseClass, Range, Regexp, Time].freeze
    DEPTH = 3

    # Marks our own objects, whose insides are no module's state.
    module Ours; end

    @imprints = {}.compare_by_identity
    @named = []
    @shared = {}

    class << self
      def watch
        @threads = Thread.list.size
        @known_globals = global_variables
        CORE.each do |type|
          type.define_singleton_method(:method_added) { |_| State.patched(self) }
        end
      end

      def patched(type)
        Frame.current&.taint(:spoiled) if CORE.include?(type) && !Libraries.loading?
      end

      # Finds the places where a file could keep things, by watching it load.
      def loading(unit, source, &block)
        Frame.current.taint(:spoiled) if shared_changed?
        before = Object.constants
        opened = TracePoint.new(:class) do |point|
          unit.holders << point.self if Code.path_of(point.path) == unit.path
        end
        source.match?(/^\s*(?:class|module)\s/) ? opened.enable(&block) : yield
        (Object.constants - before).each do |name|
          follow(name, "::#{name}") if source.match?(/^\s*#{name}\s*(\|\|)?=/)
        end
        note_globals(source)
        unit.holders.uniq!
        unit.holders.each { |holder| @imprints[holder] = contents(holder) }
        # Any code can reach a helper's module by its name, without requiring it.
        @named |= unit.holders.grep(Module) if unit.definitions.empty? && !Code.loading_a_type?
      end

      def hold(holder) = Code.loading&.holders&.push(holder)

      # Ruby lists a global as soon as it has compiled code that names it.
      def note_globals(source)
        Frame.current.taint(:spoiled) if Code.loading.nil? && shared_changed?
        names = source.scan(/\$[a-zA-Z_]\w*/).map(&:to_sym) - @known_globals
        (names & global_variables).each { |name| follow(name, name.to_s) } unless names.empty?
      end

      def changed_by?(frame)
        shared_changed? || @named.any? { |holder| changed?(holder) } ||
          frame.units.any? { |unit, _| unit.holders.any? { |holder| changed?(holder) } }
      end

      private

      def follow(key, expression)
        reader = @shared.dig(key, 0) || eval("-> { #{expression} }")
        @shared[key] = [reader, imprint(reader.call, DEPTH)]
      end

      def changed?(holder) = @imprints.key?(holder) && @imprints[holder] != contents(holder)

      def shared_changed?
        Thread.list.size > @threads ||
          @shared.any? { |_, (reader, before)| imprint(reader.call, DEPTH) != before } ||
          Thread.current.keys.any? { |key| !key.start_with?('__') && Thread.current[key] }
      end

      def contents(holder)
        if holder.is_a?(Binding)
          return holder.local_variables.map { |name| imprint(holder.local_variable_get(name), DEPTH) }
        end

        constants = holder.constants(false).reject { |name| holder.autoload?(name) }.map { |name| holder.const_get(name) }
        values = holder.instance_variables.map { |name| holder.instance_variable_get(name) } +
                 holder.class_variables(false).map { |name| holder.class_variable_get(name) } + constants.grep_v(Module)
        values.map { |value| imprint(value, DEPTH) }
      end

      def imprint(value, depth)
        return value.__id__ if Module === value || Ours === value || View === value || depth.zero?

        [value.hash, *value.instance_variables.map { |name| imprint(value.instance_variable_get(name), depth - 1) }]
      end
    end
  end
end
