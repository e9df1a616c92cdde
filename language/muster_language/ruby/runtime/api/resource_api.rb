# frozen_string_literal: true

# Resource types that are declared as data, with Puppet's Resource API.
module Puppet::ResourceApi
  extend Muster::Partial

  def self.register_type(definition)
    attributes = definition[:attributes]
    raise Puppet::DevError, 'A resource type needs a :name and a hash of :attributes' unless definition[:name] && attributes.is_a?(Hash)

    Puppet::Type.newtype(definition[:name]) do
      attributes.each do |name, options|
        behaviour = options[:behaviour] || options[:behavior]
        %i[namevar parameter read_only].include?(behaviour) ? newparam(name, namevar: behaviour == :namevar) : newproperty(name)
      end
      newproperty(:rsapi_custom_insync_trigger) if definition[:features]&.include?('custom_insync')
      namevar = attributes.find { |_, options| (options[:behaviour] || options[:behavior]) == :namevar }&.first
      patterns = definition[:title_patterns]&.map { |entry| [entry[:pattern], entry[:pattern].names.map { |name| [name.to_sym] }] }
      define_singleton_method(:title_patterns) { patterns || [[/(.*)/m, [[namevar]]]] } if patterns || key_attributes.size > 1
    end
  end

  # Transports run on agents only.
  def self.register_transport(_schema) = nil
end
