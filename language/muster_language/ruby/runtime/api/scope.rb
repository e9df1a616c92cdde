# frozen_string_literal: true

module Puppet::Parser
  autoload :Compiler, "#{__dir__}/compiler"
  autoload :Files, "#{__dir__}/compiler"
  autoload :Resource, "#{__dir__}/resource"

  # The scope of one class, define or node, or the top scope. Functions of the 3.x API run as its methods.
  class Scope
    include Muster::Proxy
    include Muster::Logging
    include Puppet::Util::Errors

    lacks :@compiler, :@source, :@resource, :@parent, :@symtable, :@ephemeral, :@class_scopes

    # The compiler says nil for the caller's scope, so that a call can be remembered for any caller.
    def self.__numbered(number)
      number ||= Muster::Frame.current.scope
      Muster::Proxy.find(:scope, number) { allocate.__become(number) }
    end

    def self.__caller = __numbered(nil)

    def self.__top = __numbered(0)

    def self.true?(value) = value != '' && value != :undef && !!value

    def self.number?(value)
      return value if value.is_a?(Numeric)

      Integer(value, exception: false) || Float(value, exception: false) if value.is_a?(String)
    end

    def initialize(*) = raise(Muster::Failure::Unsupported, "#{Scope}.new")

    attr_reader :defaults

    def lookupvar(name, _options = nil)
      raise Puppet::ParseError, "A variable's name must be a string, not a #{name.class}" unless name.is_a?(String)

      found = __find(name)
      found.empty? ? __undefined(name) : found.first
    end
    alias [] lookupvar

    def include?(name) = !__find(name).first.nil?

    def exist?(name) = !__find(name).empty?

    def bound?(name) = Muster::Channel.ask('bound', __which, name)

    def setvar(name, value, _options = nil)
      raise Puppet::ParseError, "#{name.inspect} cannot name a variable" unless name.is_a?(String) && name.match?(/\D/)

      value = value.to_hash if Muster::View === value
      frame = Muster::Frame.current
      frame.report
      Muster::Channel.ask('assign', __which, name, value) { frame.lend_variable(__which, name, value) }
    end
    alias []= setvar

    def to_hash(recursive = true, with_undef = false)
      recursive ? Muster::Variables.new(self, with_undef) : __variables(false, with_undef)
    end

    # As in Puppet, the arguments are splatted, so a lone value needs no array.
    def call_function(name, arguments, &block) = Muster::Frame.current.call_function(__which, name, [*arguments], block)

    def lookupdefaults(type)
      Muster::Frame.current.tap(&:report).fetched.clear
      Muster::Parameters.fetch('defaults', __which, type.to_s)
    end

    def define_settings(type, params)
      table = defaults[type]
      (params.is_a?(Array) ? params : [params]).each do |param|
        raise Puppet::ParseError, "#{type} already has a default for '#{param.name}'" if table.key?(param.name)

        table[param.name] = param
      end
    end

    def find_global_scope = Scope.__top

    def with_global_scope = yield(find_global_scope)

    def with_local_scope(variables)
      __nest('enter_lambda', variables)
      begin
        yield
      ensure
        __nest('leave_lambda')
      end
    end

    def parent = Muster::Channel.ask('parent', __which).map { |number| Scope.__numbered(number) }.first

    def class_scope(definition)
      name = definition.respond_to?(:name) ? definition.name : definition
      Muster::Channel.ask('class_scope', name).map { |number| Scope.__numbered(number) }.first
    end

    def find_hostclass(name) = environment.known_resource_types.find_hostclass(name)

    def find_definition(name) = environment.known_resource_types.find_definition(name)

    def compiler = Compiler.__one

    def environment = Puppet::Node::Environment.__one

    def catalog = Puppet::Resource::Catalog.__one

    def findresource(type, title = nil) = catalog.resource(type, title)

    def resource = Resource.__declared(*Muster::Channel.ask('container', __which))

    def source = Puppet::Resource::Type.__named(*Muster::Channel.ask('source', __which))

    def parent_module_name = parent&.source&.module_name

    def is_topscope? = @__number.zero?

    def is_classscope? = resource.class?

    def is_nodescope? = resource.type == 'Node'

    def tags = resource.tags

    def transform_and_assert_classnames(names)
      names.map { |name| (name.respond_to?(:class_name) ? name.class_name : name).to_s.delete_prefix('::').downcase }
    end

    def undef_as(replacement, value) = value.nil? || value == :undef ? replacement : value

    def to_s = "Scope(#{resource})"
    alias inspect to_s

    def method_missing(method, *arguments)
      return super unless method.start_with?('function_')

      Muster::LegacyFunctions.invoke(self, method.to_s.delete_prefix('function_'), arguments.first)
    end

    def respond_to_missing?(method, _all = false)
      return super unless method.start_with?('function_')

      Muster::LegacyFunctions.exist?(method.to_s.delete_prefix('function_'))
    end

    def __become(number)
      @__number = number
      __preset(:@defaults => Muster::Defaults.new(self))
      self
    end

    def __which = (@__number unless @__number == Muster::Frame.current.scope)

    # Puppet's compiler asks a scope for the defaults of each resource, which is how noop() works.
    def __gained(method)
      return super unless method == :lookupdefaults

      Muster::Frame.current.keep_state
      Muster::Channel.ask('ask_for_defaults', __which)
    end

    # [value], or [] for a variable that does not exist.
    def __find(name)
      frame = Muster::Frame.current
      known = frame.variables[__which]
      return [known[name]] if known.key?(name)

      Muster::Channel.ask('variable', __which, name) do |found|
        found.each do |value|
          frame.lend_variable(__which, name, value)
        end
      end
    end

    def __variables(recursive, with_undef)
      Muster::Channel.ask('variables', __which, recursive) do |facts, variables|
        variables.each { |name, value| Muster::Frame.current.changes.lend(value, __which, name) }
        all = Muster::Facts.frozen(facts).merge(variables)
        with_undef ? all : all.compact
      end
    end

    private

    def __nest(*question)
      frame = Muster::Frame.current
      frame.run(question.first, __which, *question.drop(1))
      frame.variables.delete(__which)
    end

    def __undefined(name)
      throw :undefined_variable unless name.match?(/\A\d+\z|\A(?:caller_)?module_name\z/)
    rescue UncaughtThrowError
      strict = Puppet[:strict]
      raise ArgumentError, "Unknown variable $#{name}" if strict == :error

      Puppet.warn_once(:variable, "variable #{name}", "Ruby reads the unknown variable $#{name}") if strict == :warning
    end
  end
end
