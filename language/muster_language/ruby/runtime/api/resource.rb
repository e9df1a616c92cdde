# frozen_string_literal: true

module Puppet
  # A reference to a resource, as functions of the 3.x API get one.
  class Resource
    extend Muster::Partial

    REFERENCE = /\A([^\[\]]+)\[(.+)\]\z/m

    autoload :Catalog, "#{__dir__}/catalog"
    %i[Type TypeCollection].each { |name| autoload name, "#{__dir__}/definition" }

    def self.capitalized(name) = name.to_s.delete_prefix('::').split('::').map(&:capitalize).join('::')

    def self.type_and_title(type, title)
      found = REFERENCE.match((type.nil? ? title : type).to_s) if type.nil? || title.nil?
      type, title = found.captures if found
      raise ArgumentError, "#{type.inspect} is no reference to a resource, and there is no title" if title.nil?

      type = capitalized(type.respond_to?(:name) ? type.name : type)
      return [type, title] unless type == 'Class' || type.empty?

      ['Class', title.empty? || title == :main ? :main : capitalized(title)]
    end

    def initialize(type, title = nil, attributes = {})
      @__type, @__title = Resource.type_and_title(type, title)
      @__values = attributes.fetch(:parameters, {}).transform_keys(&:to_sym)
    end

    def [](attribute) = @__values[attribute.to_sym]

    def []=(attribute, value)
      @__values[attribute.to_sym] = value
    end

    def key_attributes = builtin_type? ? resource_type.key_attributes : [:name]

    def type = @__type

    def title = @__title

    def name = title

    def ref = "#{type}[#{title}]"
    alias to_s ref
    alias inspect ref

    def ==(other) = other.is_a?(Resource) && ref == other.ref

    def class? = type == 'Class'

    def stage? = type == 'Stage'

    def resource_type = builtin_type? ? Puppet::Type.type(type) : Type.find(class? ? title : type)

    def builtin_type? = !class? && Muster::Channel.ask('kind', type.downcase)&.first == 'builtin'
    alias builtin? builtin_type?

    def valid_parameter?(attribute) = resource_type.valid_parameter?(attribute)

    def __parts = class? ? ['class', title.to_s.downcase] : ['resource', type, title == '' ? nil : title.to_s]
  end
end

# A resource that has been declared, or that Ruby has made in order to add it to the catalog.
class Puppet::Parser::Resource < Puppet::Resource
  include Muster::Proxy
  include Muster::Logging
  include Enumerable

  autoload :Param, "#{__dir__}/parameters"
  lacks :@type, :@title, :@parameters, :@scope, :@source, :@catalog, :@kind, :@rstype, :@virtual, :@exported,
        :@evaluated, :@finished, :@file, :@line, :@tags, :@sensitive_parameters

  # `number` is the compiler's, for one that is not in the catalog.
  def self.__declared(type, title, number = nil)
    Muster::Proxy.find(:resource, number || [type, title]) { allocate.__become(type, title, number) }
  end

  def initialize(type, title, attributes, with_defaults = true)
    unknown = attributes.keys - %i[scope source parameters kind file line virtual exported]
    raise Muster::Failure::Unsupported, "option #{unknown.first} of #{self.class}.new" unless unknown.empty?

    scope = attributes[:scope] or raise ArgumentError, 'A resource needs a scope'
    type, title = Puppet::Resource.type_and_title(type, title)
    number = Muster::Frame.current.run('new_resource', scope.__which, type, title.to_s, with_defaults)
    Muster::Proxy.find(:resource, number) { __become(type, title.to_s, number) }
    attributes[:parameters]&.each { |param, value| set_parameter(param, value) }
    self.virtual = true if attributes[:virtual]
    self.exported = true if attributes[:exported]
  end

  def name = self[:name] || title

  def parameters = __parameters.table

  def [](attribute) = attribute.to_sym == :title ? title : parameters[attribute.to_sym]&.value

  def set_parameter(param, value = nil)
    param = Param.new(name: param, value: value) unless param.is_a?(Param)
    parameters[param.name] = param
    __parameters.write_back
    param
  end
  alias []= set_parameter

  def delete(attribute) = parameters.delete(attribute.to_sym)

  def each(&block) = parameters.each(&block)

  def eachparam(&block) = parameters.each_value(&block)

  def keys = parameters.keys

  def include?(attribute) = parameters.key?(attribute.to_sym)
  alias has_key? include?

  def to_hash = __detail('implied').transform_keys(&:to_sym).merge(parameters.transform_values(&:value).compact)

  %w[tags file line virtual exported evaluated].each { |name| define_method(name) { __detail(name) } }
  alias virtual? virtual
  alias exported? exported
  alias evaluated? evaluated

  %w[virtual exported].each do |name|
    define_method("#{name}=") { |value| Muster::Channel.ask('mark', __which, name, value ? true : false) }
  end

  def tag(*names) = Muster::Channel.ask('tag', __which, names.flatten.compact.map(&:to_s))

  def tagged?(*names) = Muster::Channel.ask('tagged', __which, names.flatten.map { |name| name.to_s.downcase })

  def uniqueness_key = to_hash.values_at(*key_attributes.sort)

  def scope = Puppet::Parser::Scope.__numbered(Muster::Channel.ask('declaring_scope', __which))

  def source = class? ? resource_type : scope.source

  def catalog = Puppet::Resource::Catalog.__one

  def environment = Puppet::Node::Environment.__one

  def __which = @__number || [type, title]

  def __become(type, title, number)
    @__type, @__title, @__number = type, title, number
    __preset
    self
  end

  # It has entered the catalog, or left it and been given a number.
  def __moved(number)
    Muster::Proxy.all.delete([:resource, __which])
    @__number = number
    Muster::Proxy.all[[:resource, __which]] = self
  end

  private

  def __parameters
    Muster::Frame.current.fetched[[:parameters, __id__]] ||=
      Muster::Parameters.new(Muster::Parameters.fetch('parameters', __which)) { ['set_parameters', __which] }
  end

  def __detail(name) = Muster::Channel.ask('detail', __which, name)
end
