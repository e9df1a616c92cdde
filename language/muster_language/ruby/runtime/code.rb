# frozen_string_literal: true

# Out here, so that a module's code sees none of our constants or local variables.
Muster::EVALUATOR = Object.new
def (Muster::EVALUATOR).within(*__arguments) = __arguments.shift.module_eval(*__arguments)

module Muster
  # One loaded file of a module.
  class Unit
    attr_reader :path, :reads, :needs, :reasons, :outside_reads, :holders, :definitions
    # stateful: its calls have kept something. particular: loading it took more than code, so each fork does that anew.
    attr_accessor :stateful, :particular

    def initialize(path)
      @path = path
      @reads = {}
      @needs = {}.compare_by_identity
      @reasons = []
      @outside_reads = []
      @holders = []
      @definitions = {}
    end

    def helper? = @definitions.empty? && !Code.loading_a_type?
  end

  # Loads modules' files, and accounts for the code that each request depends on, loaded already or not.
  # Files go by their paths in the tree, since the process outlives the folder that it first saw them in.
  module Code
    @units = {}
    @loading = []
    @answers = {}
    @paths = {}
    @old_roots = []
    @reported = {}

    class << self
      attr_reader :units, :paths, :root

      def begin_compile(root)
        @root = root
        @tree_paths = {}
      end

      def loading = @loading.last

      def loading_one? = @loading.size == 1

      def keep_from_parent = @loading.each { |unit| unit.particular = true }

      def loading_a_type? = @loading.any? { |unit| unit.path.include?('lib/puppet/type/') }

      # A file loads once, so no later request would ask this again, and the answer stays in the fork.
      def said_while_loading(question)
        return if question == 'code'

        Frame.current.taint(question == 'log' || loading_a_type? ? :impure : :stateful)
      end

      # The tree's path for a file in a backtrace, if it is a module's.
      def path_of(file) = @paths[file]

      def tree_path(path)
        @tree_paths[path] ||= begin
          whole = File.expand_path(path, @root)
          home = [@root, *@old_roots].find { |folder| whole == folder || whole.start_with?("#{folder}/") }
          (home.nil? ? whole : whole[home.size + 1..] || '.').freeze
        end
      end

      def real_path(path) = File.expand_path(path, @root)

      # A read of the code whose answer becomes part of this process.
      def settle(read)
        (loading || Frame.current).reads[read] = true
        @answers.fetch(read) { @answers[read] = Channel.ask('code', 'look', read) }
      end

      # A read of the code that matters to this request alone, unless a file is loading.
      def look(read) = loading ? settle(read) : Channel.ask('look', read)

      # Tells the compiler of a read before it is made. It answers the first time, once it has looked for itself.
      def announce(read)
        return if loading && !read.start_with?('variable:') && settle(read) != 'outside'

        @reported.key?(read) ? Channel.note('read', read) : Channel.ask('read', read)
        @reported[read] = true
        return unless loading

        loading.outside_reads << read
        Frame.current.taint(:stateful)
      end

      # Loads a file once. `wrapped` keeps its constants and methods out of the top level.
      def load(path, wrapped: false)
        unit = @units[path] || first_load(path, wrapped)
        keep_from_parent if unit.particular
        loading ? loading.needs[unit] = true : use(unit)
        unit
      end

      # The file that `require` would find among the modules, loaded.
      def feature(name)
        path = settle("feature:#{name}")
        path && load(path)
      end

      private

      def use(unit)
        frame = Frame.current
        return if frame.units.key?(unit)

        frame.units[unit] = true
        frame.reads.update(unit.reads)
        unit.reasons.each { |reason| Outside.report(reason) }
        unit.outside_reads.each { |read| announce(read) }
        unit.needs.each_key { |other| use(other) }
      end

      def first_load(path, wrapped)
        unit = @units[path] = Unit.new(path)
        @loading.push(unit)
        settle("file:#{path}")
        source = Channel.ask('code', 'text', path).force_encoding('UTF-8').delete_prefix("\uFEFF")
        settle('root:') if keeps_its_place?(source)
        State.loading(unit, source) { evaluate(source, path, wrapped) }
        Forks.offer('file', path, wrapped) if loading_one? && !unit.particular
        loaded = true
        unit
      ensure
        @loading.pop
        unless loaded
          @units.delete(path)
          loading ? loading.needs[unit] = true : use(unit)
        end
      end

      def evaluate(source, path, wrapped)
        file = real_path(path)
        @paths[file] = path
        @old_roots |= [@root]
        return RubyVM::InstructionSequence.compile(source, file, file).eval unless wrapped

        EVALUATOR.within(Module.new.tap { |wrapper| State.hold(wrapper) }, source, file, 1)
      end

      # Whether the file's place on disk may be used for more than finding other files.
      def keeps_its_place?(source)
        return false unless source.match?(/__FILE__|__dir__/)

        statements = source.gsub(/^\s*#.*/, '').gsub(/([(,])\s*\n/, '\1').lines.grep(/__FILE__|__dir__/)
        statements.any? { |statement| !statement.match?(/require|\bload\b|LOAD_PATH|\$:|\$0|PROGRAM_NAME/) }
      end
    end
  end
end
