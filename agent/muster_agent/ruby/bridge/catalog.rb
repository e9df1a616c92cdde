# The catalog as types see it. The resources of other types are fetched from the agent only if a type looks for them.
module Muster
  class Catalog < Puppet::Resource::Catalog
    def initialize(channel, environment)
      super(Puppet[:certname], environment)
      self.host_config = false
      @channel = channel
      @built = {}
      @descriptions = {}
      @fetched = []
      @claimed = {}.compare_by_identity
    end

    # Building a resource checks its parameters.
    def build(description)
      key = description.values_at('type', 'title')
      return @built[key] if @descriptions[key] == description

      declaration = Puppet::Resource.new(Puppet::Type.type(key[0]), key[1], parameters: parameters(description))
      declaration.sensitive_parameters = description['sensitive'].map(&:to_sym)
      declaration.catalog = self
      built = keep(key, Puppet::Type.type(key[0]).new(declaration))
      @descriptions[key] = description
      built
    end

    def keep(key, resource)
      quietly do
        remove_resource(@built[key]) if @built[key]
        add_resource(resource)
      rescue Puppet::Resource::Catalog::DuplicateResourceError, ArgumentError
        # Duplicates are for the agent to judge.
        resource.catalog = self
      end
      @built[key] = resource
    end

    # Marks a resource that is applied here, rather than by one of the agent's own types.
    def claim(resource)
      @claimed[resource] = true
    end

    # Some types work by setting a parameter of another resource, as datacat sets a file's content.
    def relay(resource)
      channel = @channel
      claimed = @claimed
      inside = false
      resource.define_singleton_method(:[]=) do |name, value|
        next super(name, value) if inside || claimed.key?(self)

        begin
          inside = true
          super(name, value)
        ensure
          inside = false
        end
        channel.tell('amend', type, title, name, value.respond_to?(:unwrap) ? value.unwrap : value) unless
          Puppet::Type.metaparam?(name)
      end
    end

    def resource(type, title = nil)
      fetch(type.to_s[/\A[^\[]*/].downcase)
      super
    end

    def resources
      fetch_all
      super
    end

    def vertices
      fetch_all
      super
    end

    def resource_keys
      fetch_all
      super
    end

    def resource_refs
      fetch_all
      super
    end

    private

    def parameters(description)
      description['parameters'].to_h do |name, value|
        [name.to_sym, Puppet::Pops::Serialization::FromDataConverter.convert(value)]
      end
    end

    def quietly
      before = @quiet
      @quiet = true
      yield
    ensure
      @quiet = before
    end

    def fetch_all
      return if @quiet || @fetched_all

      @fetched_all = true
      @channel.tell('types')
      @channel.receive.each { |type| fetch(type) }
    end

    def fetch(type)
      return if @quiet || @fetched.include?(type)

      @fetched << type
      return if type.include?('::') || %w[class node].include?(type) || !Puppet::Type.type(type)

      @channel.tell('resources', type)
      @channel.receive.each do |description|
        relay(quietly { build(description) }) unless @built.key?(description.values_at('type', 'title'))
      rescue StandardError
        # Its own type reports what is wrong with it.
        next
      end
    end
  end
end
