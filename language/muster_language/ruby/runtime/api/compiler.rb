# frozen_string_literal: true

module Puppet::Parser
  # The compile, as the way to its catalog, node and scopes.
  class Compiler
    include Muster::Proxy::Single

    lacks :@node, :@catalog, :@topscope, :@resources, :@resource_overrides, :@collections, :@relationships, :@loaders,
          :@qualified_variables, :@catalog_validators, :@main, :@main_resource

    # What `resources` gave. Taking out a resource that has left the catalog is the one change that has a meaning here.
    class Listing
      attr_reader :resources

      def initialize(resources)
        @resources = resources
        @before = resources.dup
        Muster::Frame.current.watched << self
      end

      def write_back
        return if @resources == @before

        removed = @before - @resources
        unless @resources == @before - removed && removed.all? { |resource| resource.__which.is_a?(Integer) }
          Muster::Patches.refuse("#{Compiler}#resources")
        end
        @before = @resources.dup
        removed.each { |resource| Muster::Channel.ask('abandon', resource.__which) }
      end

      def close = @resources.freeze
    end

    def node = Puppet::Node.__one

    def environment = Puppet::Node::Environment.__one

    def catalog = Puppet::Resource::Catalog.__one

    def topscope = Scope.__top

    def resources
      Muster::Frame.current.fetched[:resources] ||= begin
        removed = Muster::Channel.ask('removed').map { |found| Resource.__declared(*found) }
        Listing.new(catalog.resources + removed).resources
      end
    end

    def findresource(...) = catalog.resource(...)

    def add_resource(scope, resource) = catalog.__add(resource, scope.__which)

    def add_class(name) = catalog.add_class(name)

    def evaluate_classes(names, scope, lazily = true)
      raise Muster::Failure::Unsupported, "#{Compiler}#evaluate_classes that evaluates later" if lazily
      return scope.call_function('create_resources', ['class', names]) if names.is_a?(Hash)

      scope.call_function('include', names)
      names.map { |name| catalog.resource('Class', name) }
    end

    def loaders = Puppet::Pops::Loader.new

    def classlist = catalog.classes
  end

  module Files
    extend Muster::Partial

    def self.find_template(name, _environment = nil) = Muster::Channel.ask('find', 'templates', name)

    def self.find_file(name, _environment = nil) = Muster::Channel.ask('find', 'files', name)
  end
end
