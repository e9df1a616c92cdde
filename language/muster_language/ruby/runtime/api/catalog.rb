# frozen_string_literal: true

# The catalog so far.
class Puppet::Resource::Catalog
  include Muster::Proxy::Single

  lacks :@name, :@classes, :@resources, :@resource_table, :@aliases, :@tags, :@in_to, :@out_from, :@metadata,
        :@version, :@code_id, :@catalog_uuid, :@environment, :@environment_instance

  def resource(type, title = nil)
    type, title = type.is_a?(Puppet::Resource) ? [type.type, type.title] : Puppet::Resource.type_and_title(type, title)
    found = Muster::Channel.ask('resource', type, title.to_s)
    found && Puppet::Parser::Resource.__declared(*found)
  end

  def resources = __list('resources')
  alias vertices resources

  def resource_keys = Muster::Channel.ask('resources')

  def resource_refs = resources.map(&:ref)

  def add_resource(*resources) = resources.each { |resource| __add(resource, false) }

  def remove_resource(*resources)
    resources.each { |each| each.__moved(Muster::Frame.current.run('remove_resource', each.__which)) }
  end

  def add_edge(container, resource) = Muster::Channel.ask('contain', container.__which, resource.__which)

  def container_of(resource) = __list('containers', resource.__which).first

  def direct_dependents_of(resource) = __list('contents', resource.__which)

  def direct_dependencies_of(resource) = __list('containers', resource.__which)

  def classes = Muster::Channel.ask('classes')

  def add_class(*names) = names.each { |name| Muster::Channel.ask('add_class', name.to_s) }

  def tags = Muster::Channel.ask('tags')

  def tag(*names) = Muster::Channel.ask('tag_catalog', names.flatten.compact.map(&:to_s))

  def tagged?(*names) = !(tags & names.flatten.map { |name| name.to_s.downcase }).empty?

  def name = Puppet::Node.__one.name

  def environment = Puppet[:environment]

  def environment_instance = Puppet::Node::Environment.__one

  def __add(resource, container)
    unless resource.is_a?(Puppet::Parser::Resource)
      raise Muster::Failure::Unsupported, "way to add a #{resource.class} to a catalog; use a Puppet::Parser::Resource"
    end

    Muster::Frame.current.run('add_resource', resource.__which, container)
    resource.__moved(nil)
  end

  private

  def __list(*question) = Muster::Channel.ask(*question).map { |found| Puppet::Parser::Resource.__declared(*found) }
end
