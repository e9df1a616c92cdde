# frozen_string_literal: true

module Muster
  # Loads and calls functions of the 4.x API. The compiler has the types, so it chooses the dispatch.
  module Functions
    GIVEN = %i[@closure_scope @loader].freeze

    @kept = {}

    class << self
      # The functions that have kept something in this compile, by path.
      attr_reader :kept

      def load(path)
        Code.load(path, wrapped: true).definitions[:function] or
          raise Puppet::Error, "#{path} must call Puppet::Functions.create_function"
      end

      def call(path, choice, arguments, shape)
        frame = Frame.current
        frame.changes.lend_arguments(arguments)
        type = load(path)
        function = @kept[path] || type.new(Puppet::Parser::Scope.__top, Puppet::Pops::Loader.new)
        block = frame.given_block = shape && Lambda.build(*shape)
        scope = Puppet::Parser::Scope.__caller
        return function.call(scope, *arguments, &block) unless choice

        function.class.dispatches[choice].invoke(function, scope, arguments, &block)
      ensure
        if function && !((function.instance_variables - GIVEN).empty? && function.singleton_methods.empty?)
          @kept[path] = function
          Code.units[path].stateful = true
        end
      end
    end

    # A lambda of Puppet's, as a Ruby block.
    class Lambda < Proc
      def self.build(*shape)
        frame = Frame.current
        new { |*arguments| frame.result_of('yield', arguments) }.tap { |block| block.shape = shape }
      end

      attr_accessor :shape

      def parameter_count = shape[2]

      def arity = shape[0] == shape[1] ? shape[0] : -shape[0] - 1

      def parameters
        least, most, count = shape
        Array.new(count) { |index| [index < least ? :req : most.nil? && index == count - 1 ? :rest : :opt] }
      end
    end

    # One signature of a function, and the words that declare it.
    class Dispatch
      extend Partial
      include State::Ours

      def initialize(method, refusal, &words)
        @method = method
        @refusal = refusal
        @names = []
        @types = []
        @injected = []
        @least = @most = 0
        instance_eval(&words)
      end

      def param(type, name) = add(type, name, 1, 1)
      alias required_param param

      def optional_param(type, name) = add(type, name, 0, 1)

      def repeated_param(type, name) = add(type, name, 0, nil)
      alias optional_repeated_param repeated_param

      def required_repeated_param(type, name) = add(type, name, 1, nil)

      def block_param(*type_and_name) = @block = type_and_name.size == 2 ? type_and_name.first.to_s : 'Callable'
      alias required_block_param block_param

      def optional_block_param(*type_and_name) = @block = "Optional[#{block_param(*type_and_name)}]"

      def return_type(type) = @returns = type.to_s

      def scope_param = @injected << [@names.size + @injected.size, :scope]

      def cache_param = @injected << [@names.size + @injected.size, :cache]

      def describe = [@names, @types, @least, @most, @block, @returns, @refusal]

      def checks_result? = !@returns.nil?

      def invoke(function, scope, arguments, &block)
        arguments = arguments.dup
        @injected.each do |position, what|
          arguments.insert([position, arguments.size].min, what == :scope ? scope : Cache.new)
        end
        result = function.send(@method, *arguments, &block)
        @refusal ? raise(Puppet::ParseError, "#{function.class.name}() #{result}") : result
      end

      private

      def add(type, name, least, most)
        raise ArgumentError, "The parameter #{name} comes after a block or a repeated parameter" if @block || @most.nil?

        raise ArgumentError, "#{name} is required, but follows an optional parameter" if least == 1 && @least != @most

        @names << name.to_s
        @types << type.to_s
        @least += least
        @most = most && @most + most
      end
    end

    # What cache_param gives: a hash for each function, which lasts for the compile.
    class Cache
      extend Partial

      def retrieve(owner)
        Frame.current.taint(:stateful)
        Functions.kept[[:cache, owner.is_a?(Puppet::Pops::Functions::Function) ? owner.class : owner.__id__]] ||= {}
      end
    end

    # For functions that override `call`.
    class Dispatcher
      extend Partial

      def dispatch(function, scope, arguments, &block)
        type = function.class
        shown = arguments.map { |value| value.is_a?(Puppet::Parser::Scope) ? :scope : value }
        choice = Channel.ask('dispatch', type.path, shown, block && Frame.shape(block))
        chosen = type.dispatches[choice]
        chosen.invoke(function, scope, arguments, &block).tap do |result|
          Channel.ask('returned', type.path, choice, result) if chosen.checks_result?
        end
      end
    end

    # The words of a local_types block.
    LocalTypes = Struct.new(:aliases) do
      def type(text) = aliases.store(*text.split('=', 2).map(&:strip))
    end
  end
end

module Puppet::Pops::Functions
  extend Muster::Partial

  # The base of every 4.x function. Its class holds the dispatches.
  class Function
    include Muster::State::Ours

    class << self
      attr_reader :name, :path, :dispatches

      def define(name, &body)
        @name = name.to_s
        @path = Muster::Code.loading.path
        @dispatches = []
        @aliases = {}
        class_eval(&body)
        dispatch_by_parameters(@name.split('::').last) if @dispatches.empty?
        self
      end

      def dispatch(method, &words) = @dispatches << Muster::Functions::Dispatch.new(method, false, &words)

      def argument_mismatch(method, &words) = @dispatches << Muster::Functions::Dispatch.new(method, true, &words)

      def local_types(&words) = Muster::Functions::LocalTypes.new(@aliases).instance_eval(&words)

      def dispatcher = Muster::Functions::Dispatcher.new

      def describe
        { 'name' => @name, 'aliases' => @aliases, 'dispatches' => @dispatches.map(&:describe),
          'dispatches_itself' => instance_method(:call).owner != Function }
      end

      private

      def dispatch_by_parameters(method)
        raise ArgumentError, "#{@name} has neither a dispatch nor a method #{method}" unless method_defined?(method)

        words = { req: :param, opt: :optional_param, rest: :repeated_param }
        parameters = instance_method(method).parameters
        dispatch(method) do
          words.each { |kind, word| parameters.each { |each, name| send(word, 'Any', name) if each == kind } }
        end
      end
    end

    def initialize(closure_scope, loader)
      @closure_scope = closure_scope
      @loader = loader
    end

    attr_reader :loader

    def call(scope, *arguments, &block) = self.class.dispatcher.dispatch(self, scope, arguments, &block)

    def closure_scope = Puppet::Parser::Scope.__top

    def call_function(name, *arguments, &block) = closure_scope.call_function(name, arguments, &block)

    def inspect = "#<function #{self.class.name}>"
  end
end

module Puppet::Functions
  extend Muster::Partial

  class Function < Puppet::Pops::Functions::Function; end

  # A 4.x function that may ask for its caller's scope.
  class InternalFunction < Function
    def call_function_with_scope(scope, name, *arguments, &block) = scope.call_function(name, arguments, &block)
  end

  def self.create_function(name, base = Function, &body)
    type = Class.new(base)
    Muster::State.hold(type)
    Muster::Code.loading.definitions[:function] = type.define(name, &body)
  end
end
