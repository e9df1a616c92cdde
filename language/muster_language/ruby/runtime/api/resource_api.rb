# frozen_string_literal: true

# Resource types that are declared as data, with Puppet's Resource API.
module Puppet::ResourceApi
  extend Muster::Partial

  PARAMETERS = %i[namevar parameter read_only].freeze

  def self.register_type(definition)
    attributes = definition[:attributes]
    raise Puppet::DevError, 'A resource type needs a :name and :attributes' unless definition[:name] && attributes

    behaviours = attributes.transform_values { |options| options[:behaviour] || options[:behavior] }
    patterns = definition[:title_patterns]&.map { |entry| with_names(entry[:pattern]) }
    patterns ||= [[/(.*)/m, [[behaviours.key(:namevar)]]]] if behaviours.values.count(:namevar) > 1
    Puppet::Type.newtype(definition[:name]) do
      behaviours.each do |name, behaviour|
        PARAMETERS.include?(behaviour) ? newparam(name, namevar: behaviour == :namevar) : newproperty(name)
      end
      newproperty(:rsapi_custom_insync_trigger) if definition[:features]&.include?('custom_insync')
      define_singleton_method(:title_patterns) { patterns } if patterns
    end
  end

  def self.with_names(pattern) = [pattern, pattern.names.map { |name| [name.to_sym] }]
  private_class_method :with_names

  # Transports run on agents only.
  def self.register_transport(_schema) = nil
end
