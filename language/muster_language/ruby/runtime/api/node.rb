# frozen_string_literal: true

module Puppet
  # The node that is being compiled. What it gives is frozen, since the compiler would see no change to it.
  class Node
    include Muster::Proxy::Single

    lacks :@name, :@classes, :@parameters, :@facts, :@server_facts, :@trusted_data, :@environment, :@environment_name

    Facts = Struct.new(:name, :values) { extend Muster::Partial }
    Trusted = Struct.new(:authenticated, :certname, :extensions, :hostname, :domain, :external) do
      def to_h = super.transform_keys(&:to_s)
    end

    def self.trusted_information = Trusted.new(*__one.trusted_data.values_at(*Trusted.members.map(&:to_s))).freeze

    def name = Muster::Channel.ask('node', 'name').freeze

    def environment = Environment.__one

    def environment_name = environment.name

    def facts = Facts.new(name, Muster::Facts.new([])).freeze

    def parameters = Muster::Facts.frozen(Muster::Channel.ask('node_parameters'))

    def classes = Muster::Facts.frozen(Muster::Channel.ask('node', 'classes').then { |all| all.empty? ? [] : all })

    def trusted_data = Parser::Scope.__top['trusted']

    def server_facts = Parser::Scope.__top['server_facts']

    # The environment being compiled.
    class Environment
      include Muster::Proxy::Single

      lacks :@name, :@modulepath, :@manifest, :@config_version, :@loaders, :@modules, :@known_resource_types

      def to_s = Puppet[:environment]

      def name = to_s.to_sym
      alias to_sym name

      def module(name) = Puppet::Module.find(name)

      def module_by_forge_name(name)
        self.module(name.split('/').last).then { |found| found if found&.forge_name == name }
      end

      def modules = Muster::Channel.ask('modules').map { |name| self.module(name) }

      def modulepath = Puppet[:modulepath].split(':')
      alias full_modulepath modulepath

      def manifest = Muster::Channel.ask('manifest')

      def loaders = Pops::Loader.new

      def known_resource_types = Resource::TypeCollection
    end
  end

  # One module of that environment.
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
      freeze
    end

    def path = Muster::Code.look('root:').then { Muster::Code.real_path(@folder) }

    def to_s = "Module #{name}(#{path})"

    def environment = Node::Environment.__one

    def metadata_file = File.join(path, 'metadata.json')

    def metadata
      file = File.join(Muster::Code.real_path(@folder), 'metadata.json')
      File.exist?(file) ? JSON.parse(File.read(file, encoding: 'bom|utf-8')) : {}
    end
    alias read_metadata metadata

    def has_metadata? = !metadata.empty?

    %w[version author summary description license source project_page].each do |key|
      define_method(key) { metadata[key] }
    end

    def dependencies
      metadata['dependencies']&.map do |each|
        versions = each['version_requirement'] || '>= 0.0.0'
        each.merge('name' => each['name'].tr('-', '/'), 'version_requirement' => versions)
      end
    end

    def forge_name = metadata['name']&.tr('-', '/')

    { file: 'files', template: 'templates', manifest: 'manifests', plugin: 'lib' }.each do |kind, folder|
      define_method("#{kind}s") { File.join(path, folder) }
      define_method("#{kind}s?") { File.exist?(File.join(Muster::Code.real_path(@folder), folder)) }
      define_method(kind) { |name| File.join(path, folder, *name).then { |file| file if File.exist?(file) } }
    end

    def plugin_directory = plugins
  end
end
