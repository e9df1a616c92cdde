# frozen_string_literal: true

module Muster
  # Notices when a module's Ruby keeps something where the next node's compile would find it: in a global, a class or
  # module, a closure, or a class of Ruby's own. What was added is removed when the compile ends; after any other change
  # the process serves no further compile.
  module State
    CORE = [Object, Kernel, Module, Class, Comparable, Enumerable, String, Symbol, Array, Hash, Integer, Float, Numeric,
            NilClass, TrueClass, FalseClass, Range, Regexp, Time].freeze
    DEPTH = 3
    TOP_LEVEL = :top_level

    # Marks our own objects, whose insides are no module's state.
    module Ours; end

    @baselines = { TOP_LEVEL => {} }.compare_by_identity
    @always = [TOP_LEVEL]
    @readers = {}
    @mentioned = {}

    class << self
      def watch
        @threads = Thread.list.size
        @known_globals = global_variables
      end

      def patched(type)
        Frame.current&.taint(:tainted) if CORE.include?(type) && !Libraries.loading?
      end

      # Finds the places where a file could keep things by watching it load. What it puts there then is not state.
      def loading(unit, source, &block)
        note_globals(source)
        constants = Object.constants
        before = { TOP_LEVEL => contents(TOP_LEVEL) }.compare_by_identity
        opened = TracePoint.new(:class) do |point|
          before[point.self] ||= contents(point.self) if Code.path_of(point.path) == unit.path
        end
        source.match?(/\b(?:class|module)\s+[A-Z<:]/) ? opened.enable(&block) : yield
        (Object.constants - constants).each do |name|
          follow(name, "::#{name}") if source.match?(/^\s*#{name}\s*(\|\|)?=/)
        end
        unit.holders.each { |holder| before[holder] ||= {} }
        unit.holders.replace(before.keys - [TOP_LEVEL])
        before.each { |holder, old| accept(holder, old) }
        # Any code can reach a helper's module by its name, without requiring it.
        @always |= unit.holders.grep(Module) if unit.definitions.empty? && !Code.loading_a_type?
      end

      def hold(holder) = Code.loading&.holders&.push(holder)

      # Which of these are globals, and not just text, shows only once Ruby has run them.
      def note_globals(source) = source.scan(/\$[a-zA-Z_]\w*/) { |name| @mentioned[name.to_sym] = true }

      def changed_by?(frame)
        Thread.list.size > @threads || @always.any? { |holder| changed?(holder) } ||
          frame.units.any? { |unit, _| unit.holders.any? { |holder| changed?(holder) } }
      end

      # Whether all is now as it was when the files had loaded.
      def restore
        @baselines.each do |holder, baseline|
          (contents(holder).keys - baseline.keys).each do |name|
            remove(holder, name)
          end
        end
        Thread.list.size <= @threads && @baselines.none? { |holder, _| changed?(holder) }
      end

      private

      def follow(name, expression) = @readers[name] ||= eval("-> { #{expression} }")

      def follow_new_globals
        globals = global_variables
        return if globals.size == @known_globals.size

        (globals - @known_globals).each { |name| follow(name, name.to_s) if @mentioned.key?(name) }
        @known_globals = globals
      end

      def accept(holder, before)
        baseline = @baselines[holder] ||= before.dup
        baseline.update(contents(holder).reject { |name, imprint| before[name] == imprint })
      end

      def changed?(holder) = @baselines.key?(holder) && @baselines[holder] != contents(holder)

      def remove(holder, name)
        if holder.is_a?(Binding) then holder.local_variable_set(name, nil)
        elsif holder == TOP_LEVEL then @readers.key?(name) ? eval("#{name} = nil") : Thread.current[name] = nil
        elsif name.start_with?('@@') then holder.remove_class_variable(name)
        elsif name.start_with?('@') then holder.remove_instance_variable(name)
        else holder.send(:remove_const, name)
        end
      end

      def contents(holder) = values(holder).compact.transform_values! { |value| imprint(value, DEPTH) }

      def values(holder)
        return holder.local_variables.to_h { |name| [name, holder.local_variable_get(name)] } if holder.is_a?(Binding)

        found = {}
        if holder == TOP_LEVEL
          follow_new_globals
          @readers.each { |name, reader| found[name] = reader.call }
          Thread.current.keys.each { |key| found[key] = Thread.current[key] unless key.start_with?('__') }
          return found
        end
        holder.instance_variables.each { |name| found[name] = holder.instance_variable_get(name) }
        holder.class_variables(false).each { |name| found[name] = holder.class_variable_get(name) }
        holder.constants(false).each do |name|
          value = holder.const_get(name) unless holder.autoload?(name)
          found[name] = value unless Module === value
        end
        found
      end

      def imprint(value, depth)
        return value.__id__ if Module === value || Ours === value || View === value || depth.zero?

        [value.hash, *value.instance_variables.map { |name| imprint(value.instance_variable_get(name), depth - 1) }]
      end
    end
  end
end
