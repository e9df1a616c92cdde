# frozen_string_literal: true

module Puppet::Parser
  # What `self` is in an ERB template.
  class TemplateWrapper
    include Muster::State::Ours
    include Muster::Logging
    include Puppet::Util

    # A render that the compiler asked for has the facts that it names, and its scope is the caller's.
    def initialize(scope, facts = nil)
      @__scope__ = scope
      @__facts = facts
    end

    def scope = (@__scope__ ||= Scope.__caller).__touch

    def file = @__facts ? Muster::Channel.ask('template_file') : @__file__

    def file=(name)
      @__file__ = Files.find_template(name) or raise Puppet::ParseError, "No template named #{name}"
    end

    # For a wrapper that a function has made.
    def result(text = nil)
      own = __variables.grep_v(/\A@__/)
      raise Muster::Failure::Unsupported, "way to give #{own.first} to a #{TemplateWrapper}" unless own.empty?

      text ? scope.call_function('inline_template', [text]) : scope.call_function('template', [file])
    end

    def has_variable?(name) = scope.include?(name.to_s)

    def classes = scope.catalog.classes

    def all_tags = scope.catalog.tags

    def tags = raise(Puppet::ParseError, 'A template has all_tags, not tags')

    def to_s = "template[#{file || 'inline'}]"

    def inspect = '#<template>'

    def method_missing(name, ...) = Muster::Template.borrow_method(self, name) ? __send__(name, ...) : super

    alias __defined? instance_variable_defined?
    alias __get instance_variable_get
    alias __variables instance_variables

    def instance_variable_get(name) = __named(name)

    def instance_variable_defined?(name) = __named(name).then { super }

    def remove_instance_variable(name) = __named(name).then { super }

    # Most templates only search the names, so the values are not read until one is asked for by its name.
    def instance_variables
      names = Muster::Channel.ask('variable_names', scope.__which).grep_v(/\A\d/)
      @__listed = true
      (super - [:@__listed]) | names.map { |name| :"@#{name.gsub(/\W/, '_')}" }
    end

    def __named(variable)
      __everything if @__listed
      @__listed &&= false
      __fact(variable)
    end

    # An instance variable's value, fetched now if the request did not bring it.
    def __fact(variable)
      return __get(variable) if __defined?(variable)

      name = variable.to_s.delete_prefix('@')
      value = @__facts&.key?(name) ? Muster::Facts.new([])[@__facts[name]] : scope.__find(name).first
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
