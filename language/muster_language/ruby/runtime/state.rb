# frozen_string_literal: true

module Muster
  # Notices that a call has kept something, since the later calls of its compile then can't be answered from the memo.
  # Nothing is ever undone here: the fork takes it all away.
  #
  # Once a file has loaded, we follow all that its classes, constants and closures lead to. Each object on the way is a
  # holder, and its contents are the baseline that they are compared with after each call. A function's holders concern
  # only the calls that use its file. A helper's concern every call, since any code can reach a module by its name.
  module State
    CORE = [Object, Kernel, Module, Class, Comparable, Enumerable, String, Symbol, Array, Hash, Integer, Float, Numeric,
            NilClass, TrueClass, FalseClass, Range, Regexp, Time].freeze
    # Of the objects whose insides only C can see, those that keep nothing.
    INERT = %w[Time Date DateTime Method UnboundMethod Encoding Thread::Mutex Monitor BigDecimal].freeze
    # A regular expression with the flag o keeps its first value, where nothing can look.
    ONCE = %r!\#\{.*[/})\]][imxn]*o[imxn]*\b!
    TOP_LEVEL = :top_level
    NAME = Module.instance_method(:name)

    # Marks our own objects, whose insides are no module's state.
    module Ours; end

    @baselines = { TOP_LEVEL => {} }.compare_by_identity
    @shared = [TOP_LEVEL]
    @readers = {}
    @mentioned = {}

    class << self
      def watch
        @known_globals = global_variables
        count_threads
      end

      def count_threads = @threads = threads

      def patched(type)
        Frame.current&.taint(:stateful) if CORE.include?(type) && !Libraries.loading?
      end

      # What a file puts in its holders as it loads is not state.
      def loading(unit, source, &block)
        note_source(source)
        verify(@shared) if Code.loading_one?
        constants = Object.constants
        source.match?(/\b(?:class|module)\s+[A-Z<:]/) ? opened_modules(unit).enable(&block) : yield
        verify_threads
        roots = [*unit.holders, *new_constants(source, Object.constants - constants), *closures(unit, source)]
        unit.holders.replace(holders_from(roots))
        keeps_unseen(unit) if unit.holders.any? { |holder| opaque?(holder) }
        @shared |= unit.holders if unit.helper?
        (unit.holders + @shared).each { |holder| @baselines[holder] = contents(holder) }
      end

      def hold(holder) = Code.loading&.holders&.push(holder)

      # Which of these are globals, and not just text, shows only once Ruby has run them.
      def note_source(source)
        source.scan(/\$[a-zA-Z_]\w*/) { |name| @mentioned[name.to_sym] = true }
        Frame.current.taint(:stateful) if source.match?(ONCE) && compiles_once?(source)
      end

      def check(frame)
        verify(@shared)
        verify_threads
        frame.units.each_key { |unit| unit.stateful ||= unit.holders.any? { |holder| changed?(holder) } }
      end

      private

      def threads = Thread.list.count { |thread| thread.name != 'Timeout' }

      def compiles_once?(source)
        RubyVM::InstructionSequence.compile(source).to_a.flatten.include?(:once)
      rescue SyntaxError
        false
      end

      def verify(holders)
        Frame.current.taint(:stateful) if holders.any? { |holder| changed?(holder) }
      end

      def verify_threads = threads > @threads && Frame.current.taint(:stateful)

      def keeps_unseen(unit) = unit.helper? ? Frame.current.taint(:stateful) : unit.stateful = true

      def opened_modules(unit)
        TracePoint.new(:class) do |point|
          next unless Code.path_of(point.path) == unit.path

          verify([point.self]) unless unit.holders.include?(point.self) || !Code.loading_one?
          unit.holders << point.self
        end
      end

      def new_constants(source, names)
        own = names.select { |name| source.match?(/^\s*(::)?#{name}\s*(\|\|)?=/) }
        own.map { |name| follow(name, "::#{name}").call }
      end

      # A method that was made from a block keeps that block's variables, but Ruby shows no way to them.
      def closures(unit, source)
        return [] unless source.match?(/define_(?:singleton_)?method/) && !Code.loading_a_type?

        ObjectSpace.each_object(Proc).select { |block| Code.path_of(block.source_location&.first) == unit.path }
      end

      def holders_from(roots)
        seen = {}.compare_by_identity
        waiting = roots.dup
        holders = []
        waiting.each do |object|
          next if seen.key?(object)

          seen[object] = true
          holders << object if holder?(object)
          waiting.concat(parts(object).select { |part| followed?(part) })
        end
        holders
      end

      def followed?(value)
        case value
        when String, Symbol, Numeric, Regexp, Range, nil, true, false, Ours then false
        when Module then modules_own?(value)
        when Proc then !Code.path_of(value.source_location&.first).nil?
        else Kernel === value
        end
      end

      def modules_own?(type)
        name = NAME.bind_call(type)
        name.nil? || name.start_with?('#<') || !Code.path_of(Object.const_source_location(name)&.first).nil?
      rescue NameError
        true
      end

      # The hash of an array, a hash or a string covers its content, so the holder that has it sees a change.
      def holder?(object)
        case object
        when Proc then false
        when Array, Hash, String, Symbol, Numeric, Regexp, Range, nil, true, false
          !object.instance_variables.empty?
        else Kernel === object
        end
      end

      def opaque?(object)
        return false if Module === object || Binding === object || INERT.include?(object.class.name)

        Libraries.quietly { require 'objspace' }
        ObjectSpace.dump(object).match?(/"type":"(?:DATA|FILE)"/)
      end

      def parts(object)
        case object
        when Proc then [object.binding]
        when Binding, Module then values(object).values
        when Hash then [object.default_proc, *object.keys, *object.values]
        when Array, Struct then [object.class, *object.to_a]
        when Kernel then [object.class, *values(object).values]
        else []
        end
      end

      def follow(name, expression) = @readers[name] ||= eval("-> { #{expression} }")

      def follow_new_globals
        globals = global_variables
        return if globals.size == @known_globals.size

        (globals - @known_globals).each { |name| follow(name, name.to_s) if @mentioned.key?(name) }
        @known_globals = globals
      end

      def changed?(holder) = @baselines.key?(holder) && @baselines[holder] != contents(holder)

      def contents(holder)
        found = values(holder)
        return found if found.empty?

        found.delete_if { |name, value| nil.equal?(value) || (Module === value && constant?(name)) }
        found.transform_values! { |value| Kernel === value && !(Ours === value) ? value.hash : value.__id__ }
      end

      def constant?(name) = name.is_a?(Symbol) && name.match?(/\A[A-Z]/)

      def values(holder)
        return top_level_values if TOP_LEVEL.equal?(holder)
        return holder.local_variables.to_h { |name| [name, holder.local_variable_get(name)] } if Binding === holder

        found = {}
        holder.instance_variables.each { |name| found[name] = holder.instance_variable_get(name) }
        return found unless Module === holder

        holder.class_variables(false).each { |name| found[name] = holder.class_variable_get(name) }
        holder.constants(false).each { |name| found[name] = holder.const_get(name) unless holder.autoload?(name) }
        found
      end

      def top_level_values
        follow_new_globals
        thread = Thread.current
        found = @readers.transform_values(&:call)
        thread.keys.each { |key| found[[:fiber, key]] = thread[key] unless key.start_with?('__') }
        thread.thread_variables.each { |key| found[[:thread, key]] = thread.thread_variable_get(key) }
        found
      end
    end
  end
end
