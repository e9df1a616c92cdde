# frozen_string_literal: true

module Puppet
  # A reference to a resource, as functions of the 3.x API get one.
  class Resource
    extend Muster::Partial

    REFERENCE = /\A([^\[\]]+)\[(.+)\]\z/m

    def self.capitalized(name) = name.to_s.delete_prefix('::').split('::').map(&:capitalize).join('::')

    def self.type_and_title(type, title)
      found = REFERENCE.match((type.nil? ? title : type).to_s) if type.nil? || title.nil?
      type, title = found.captures if found
      raise ArgumentError, "#{type.inspect} is no reference to a resource, and there is no title" if title.nil?

      type = capitalized(type.respond_to?(:name) ? type.name : type)
      return [type, title] unless type == 'Class' || type.empty?

      ['Class', title.empty? || title == :main ? :main : capitalized(title)]
    end

    attr_reader :type, :title
    alias name title

    def initialize(type, title = nil)
      @type, @title = Resource.type_and_title(type, title)
    end

    def ref = "#{type}[#{title}]"
    alias to_s ref
    alias inspect ref

    def ==(other) = other.is_a?(Resource) && ref == other.ref

    def class? = type == 'Class'

    def __parts = class? ? ['class', title.to_s.downcase] : ['resource', type, title == '' ? nil : title]

    # A class, define or node, or a resource type that the agent implements.
    class Type
      extend Muster::Partial

      KINDS = { 'class' => :hostclass, 'define' => :definition }.freeze

      def self.find(name)
        keyword, name, _, module_name = Muster::Channel.ask('kind', name.to_s.downcase)
        keyword && new(keyword, name, module_name)
      end

      attr_reader :type, :name, :module_name

      def initialize(keyword, name, module_name)
        @type = KINDS.fetch(keyword, keyword.to_sym)
        @name = name
        @module_name = module_name unless module_name == '' || @type == :builtin
      end

      def valid_parameter?(attribute) = Muster::Channel.ask('kind', name)[2].include?(attribute.to_s)
    end

    # The catalog so far.
    class Catalog
      extend Muster::Partial

      def resource(type, title = nil)
        type, title = type.is_a?(Resource) ? [type.type, type.title] : Resource.type_and_title(type, title)
        found = Muster::Channel.ask('resource', type, title.to_s)
        found && Parser::Resource.new(*found)
      end

      def resources = Muster::Channel.ask('resources').map { |found| Parser::Resource.new(*found) }

      def classes = Muster::Channel.ask('classes')

      def tags = Muster::Channel.ask('tags')

      def name = Node.new.name

      def environment = Puppet[:environment]
    end
  end

  module Parser
    # A resource that has been declared.
    class Resource < Puppet::Resource
      def initialize(type, title)
        @type = type
        @title = title
      end

      def name = self[:name] || title

      def [](attribute) = Muster::LegacyFunctions.as_parameter(detail('parameter', attribute.to_s))

      def to_hash = Muster::LegacyFunctions.as_parameter(detail('parameters')).compact.transform_keys(&:to_sym)

      def include?(attribute) = detail('parameters').key?(attribute.to_s)
      alias has_key? include?

      %w[tags file line virtual exported].each { |name| define_method(name) { detail(name) } }
      alias virtual? virtual
      alias exported? exported

      def tag(*names) = Muster::Channel.ask('tag', type, title, names.flatten.map(&:to_s))

      def tagged?(*names) = !(tags & names.flatten.map { |name| name.to_s.downcase }).empty?

      private

      def detail(...) = Muster::Channel.ask('detail', type, title, ...)
    end

    class Compiler
      extend Muster::Partial

      def node = Node.new

      def environment = Node::Environment.new

      def catalog = Puppet::Resource::Catalog.new

      def topscope = Scope.new(true)

      def resources = catalog.resources

      def findresource(...) = catalog.resource(...)

      def loaders = Pops::Loader.new

      def classlist = catalog.classes
    end

    module Files
      extend Muster::Partial

      def self.find_template(name, _environment = nil) = Muster::Channel.ask('find', 'templates', name)

      def self.find_file(name, _environment = nil) = Muster::Channel.ask('find', 'files', name)
    end
  end

  class Node
    extend Muster::Partial

    Facts = Struct.new(:name, :values)
    Trusted = Struct.new(:authenticated, :certname, :extensions, :hostname, :domain, :external)

    def self.trusted_information = Trusted.new(*new.trusted_data.values_at(*Trusted.members.map(&:to_s)))

    def name = Muster::Channel.ask('node', 'name')

    def environment = Environment.new

    def facts = Facts.new(name, Muster::Facts.new([]))

    def trusted_data = Parser::Scope.new(true)['trusted']

    class Environment
      extend Muster::Partial

      def to_s = Puppet[:environment]

      def name = to_s.to_sym
      alias to_sym name

      def module(name) = Puppet::Module.find(name)

      def modules = Muster::Channel.ask('modules').map { |name| self.module(name) }

      def modulepath = Puppet[:modulepath].split(':')
      alias full_modulepath modulepath
    end
  end

  class Module
    extend Muster::Partial

    def self.find(name, _environment = nil)
      folder = Muster::Code.look("module:#{name}")
      folder && new(name.to_s, folder)
    end

    attr_reader :name

    def initialize(name, folder)
      @name = name
      @folder = folder
    end

    def path = Muster::Code.look('root:').then { Muster::Code.real_path(@folder) }

    def metadata
      file = File.join(Muster::Code.real_path(@folder), 'metadata.json')
      File.exist?(file) ? JSON.parse(File.read(file)) : {}
    end

    def version = metadata['version']

    def forge_name = metadata['name']&.tr('-', '/')

    def file(name) = Parser::Files.find_file("#{@name}/#{name}")

    def template(name) = Parser::Files.find_template("#{@name}/#{name}")
  end
end
