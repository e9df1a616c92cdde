# frozen_string_literal: true

module Puppet::Parser
  autoload :Compiler, "#{__dir__}/catalog"
  autoload :Resource, "#{__dir__}/catalog"
  autoload :Files, "#{__dir__}/catalog"

  # The caller's scope, or the top scope. Functions of the 3.x API run as its methods.
  class Scope
    extend Muster::Partial
    include Muster::State::Ours
    include Muster::Logging
    include Puppet::Util::Errors

    Default = Struct.new(:name, :value)

    def self.true?(value) = value != '' && value != :undef && !!value

    def self.number?(value)
      return value if value.is_a?(Numeric)

      Integer(value, exception: false) || Float(value, exception: false) if value.is_a?(String)
    end

    def initialize(top)
      @__top = top
    end

    def lookupvar(name, _options = nil)
      raise Puppet::ParseError, "A variable's name must be a string, not a #{name.class}" unless name.is_a?(String)

      found = __find(name)
      found.empty? ? __undefined(name) : found.first
    end
    alias [] lookupvar

    def include?(name) = !__find(name).first.nil?

    def exist?(name) = !__find(name).empty?

    def bound?(name) = Muster::Channel.ask('bound', @__top, name)

    def setvar(name, value, _options = nil)
      raise Puppet::ParseError, "#{name.inspect} cannot name a variable" unless name.is_a?(String) && name.match?(/\D/)

      value = value.to_hash if Muster::View === value
      frame = Muster::Frame.current
      frame.changes.report
      Muster::Channel.ask('assign', @__top, name, value) { frame.lend_variable(@__top, name, value) }
    end
    alias []= setvar

    def to_hash(recursive = true, with_undef = false)
      recursive ? Muster::Variables.new(self, with_undef) : __variables(false, with_undef)
    end

    def call_function(name, arguments, &block) = Muster::Frame.current.call_function(@__top, name, arguments, block)

    def lookupdefaults(type)
      Muster::Channel.ask('defaults', @__top, type.to_s).to_h do |name, value|
        [name.to_sym, Default.new(name.to_sym, value)]
      end
    end

    def find_global_scope = Scope.new(true)

    def with_global_scope = yield(find_global_scope)

    def compiler = Compiler.new

    def environment = Puppet::Node::Environment.new

    def catalog = Puppet::Resource::Catalog.new

    def findresource(type, title = nil) = catalog.resource(type, title)

    def resource = Resource.new(*__container.first(2))

    def source = Puppet::Resource::Type.new(*__container[2, 3])

    def parent_module_name = __container.last

    def is_topscope? = resource.ref == 'Class[main]'

    def tags = resource.tags

    def undef_as(replacement, value) = value.nil? || value == :undef ? replacement : value

    def to_s = "Scope(#{resource})"
    alias inspect to_s

    def method_missing(method, *arguments)
      return super unless method.start_with?('function_')

      Muster::LegacyFunctions.invoke(self, method.to_s.delete_prefix('function_'), arguments.first)
    end

    def respond_to_missing?(method, _all = false)
      method.start_with?('function_') && Muster::LegacyFunctions.exist?(method.to_s.delete_prefix('function_'))
    end

    # [value], or [] for a variable that does not exist.
    def __find(name)
      frame = Muster::Frame.current
      known = frame.variables[@__top]
      return [known[name]] if known.key?(name)

      Muster::Channel.ask('variable', @__top, name) do |found|
        found.each do |value|
          frame.lend_variable(@__top, name, value)
        end
      end
    end

    def __variables(recursive, with_undef)
      Muster::Channel.ask('variables', @__top, recursive).then { |all| with_undef ? all : all.compact }
    end

    private

    def __container = Muster::Channel.ask('container', @__top)

    def __undefined(name)
      throw :undefined_variable unless name.match?(/\A\d+\z|\A(?:caller_)?module_name\z/)
    rescue UncaughtThrowError
      raise ArgumentError, "Unknown variable $#{name}" if Puppet[:strict_variables]

      Puppet.warn_once(:variable, "variable #{name}", "Ruby reads the unknown variable $#{name}")
    end
  end

  # What `self` is in an ERB template.
  class TemplateWrapper
    include Muster::State::Ours
    include Muster::Logging
    include Puppet::Util

    def initialize(scope, facts = nil)
      raise Muster::Failure::Unsupported, "#{TemplateWrapper}.new; call the function template" unless facts

      @__scope__ = scope
      @__facts = facts
    end

    def scope = @__scope__

    def file = Muster::Channel.ask('template_file')

    def has_variable?(name) = scope.include?(name.to_s)

    def classes = scope.catalog.classes

    def all_tags = scope.catalog.tags

    def tags = raise(Puppet::ParseError, 'A template has all_tags, not tags')

    def to_s = "template[#{file || 'inline'}]"

    def inspect = '#<template>'

    alias __defined? instance_variable_defined?
    alias __get instance_variable_get

    def instance_variable_get(name) = __fact(name)

    def instance_variable_defined?(name) = __fact(name).then { super }

    def instance_variables = __everything.then { super }

    # An instance variable's value, fetched now if the request did not bring it.
    def __fact(variable)
      return __get(variable) if __defined?(variable)

      name = variable.to_s.delete_prefix('@')
      value = @__facts.key?(name) ? Muster::Facts.new([])[@__facts[name]] : scope.__find(name).first
      instance_variable_set(variable, value) unless value.nil?
    end

    def __everything
      scope.__variables(true, false).each do |name, value|
        variable = "@#{name.gsub(/\W/, '_')}"
        instance_variable_set(variable, value) unless name.match?(/\A\d/) || __defined?(variable)
      end
    end
  end
end
