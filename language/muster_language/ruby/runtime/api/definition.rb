# frozen_string_literal: true

# A class, define or node, or a resource type that the agent implements.
class Puppet::Resource::Type
  include Muster::Proxy

  KINDS = { 'class' => :hostclass, 'define' => :definition }.freeze

  lacks :@type, :@name, :@namespace, :@module_name, :@arguments, :@argument_types, :@code, :@parent

  def self.find(name)
    keyword, name, _, module_name = Muster::Channel.ask('kind', name.to_s.downcase)
    keyword && __named(keyword, name, module_name)
  end

  def self.__named(keyword, name, module_name)
    Muster::Proxy.find(:definition, keyword, name) { allocate.__become(keyword, name, module_name) }
  end

  def initialize(*) = raise(Muster::Failure::Unsupported, "#{self.class}.new")

  def type = @__type

  def name = @__name

  def module_name = @__module_name

  def hostclass? = type == :hostclass

  def definition? = type == :definition

  def node? = type == :node

  def to_s = "#{type} #{name}"

  def valid_parameter?(attribute)
    return true if attribute.to_s == 'name' || Puppet::Type.metaparam?(attribute)

    Muster::Channel.ask('kind', name)[2].include?(attribute.to_s)
  end

  %w[file line parent].each { |detail| define_method(detail) { __detail(detail) } }

  # Puppet has the syntax trees of the defaults as the values.
  def arguments = __detail('parameters').to_h { |name, _| [name, Muster::Proxy::Absent.new("default of $#{name}")] }

  def argument_types = __detail('parameters').compact

  def __become(keyword, name, module_name)
    @__type = KINDS.fetch(keyword, keyword.to_sym)
    @__name = name.freeze
    @__module_name = (module_name.freeze unless @__type == :builtin)
    __preset
    self
  end

  private

  def __detail(detail) = Muster::Channel.ask('definition', type.to_s, name, detail)
end

# The classes and defines of the environment.
module Puppet::Resource::TypeCollection
  extend Muster::Partial

  class << self
    def find_hostclass(name) = Puppet::Resource::Type.find(name).then { |found| found if found&.hostclass? }
    alias hostclass find_hostclass

    def find_definition(name) = Puppet::Resource::Type.find(name).then { |found| found if found&.definition? }
    alias definition find_definition
  end
end
