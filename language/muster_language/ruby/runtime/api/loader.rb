# frozen_string_literal: true

module Puppet::Pops
  # Puppet has a loader for each module, and an object that holds them. This one sees every module, and is all of those.
  class Loader
    extend Muster::Partial
    include Muster::State::Ours

    Function = Struct.new(:name) do
      def call(scope, *arguments, &block) = scope.call_function(name, arguments, &block)
    end

    TypedName = Struct.new(:type, :name)
    NamedEntry = Struct.new(:typed_name, :value)

    def initialize = freeze

    %i[private_environment_loader public_environment_loader puppet_system_loader private_loader].each do |name|
      define_method(name) { self }
    end

    %i[public_loader_for_module private_loader_for_module find_loader].each do |method|
      define_method(method) { |name| self if name.nil? || Puppet::Module.find(name) }
    end

    def ==(other) = other.is_a?(Loader)

    def load(kind, name)
      case kind
      when :function then Function.new(name.to_s) if Muster::Channel.ask('function_exists', name.to_s)
      when :type then Muster::Channel.ask('type_named', Puppet::Resource.capitalized(name))
      else raise Muster::Failure::Unsupported, "#{Loader}#load(#{kind.inspect})"
      end
    end

    def load_typed(typed_name) = load(*typed_name)&.then { |value| NamedEntry.new(typed_name, value) }
  end

  module Loaders
    extend Muster::Partial

    def self.loaders = Loader.new

    def self.find_loader(name) = loaders.find_loader(name)
  end
end
