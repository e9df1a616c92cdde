# What the agent asks of Ruby resources. The order, noop, refreshes and reports are all the agent's.
require_relative 'catalog'

module Muster
  class Operations
    RELATIONS = %w[require before subscribe notify].freeze

    def initialize(catalog)
      @catalog = catalog
      @declared = {}
      # Resources that Ruby code made keep their objects, which hold more than their parameters do.
      @made = {}
      @prefetched = {}
      @synced = Hash.new { |table, resource| table[resource] = [] }.compare_by_identity
    end

    # Gives whether the type can be refreshed.
    def load(type)
      found = Puppet::Type.type(type) or raise Puppet::Error, "no module on this node provides the type #{type}"
      found.method_defined?(:refresh)
    end

    # Gives what no other resource of the type may share.
    def declare(description)
      key = description.values_at('type', 'title')
      resource = @made[key] ? adopt(key, description) : @catalog.build(description)
      @declared[key] = resource
      @catalog.claim(resource)
      names = resource.uniqueness_key.map { |part| part&.to_s }
      (names.size == 1 ? names.first : names) if resource.class.isomorphic? && names.any?
    end

    def self.on_resource(name, &body)
      define_method(name) do |type, title, noop, *arguments|
        Puppet[:noop] = noop unless Puppet[:noop] == noop
        instance_exec(@declared.fetch([type, title]), *arguments, &body)
      end
    end

    on_resource(:relations) do |resource|
      RELATIONS.flat_map do |relation|
        found = []
        resource.class.public_send("eachauto#{relation}") do |type, finder|
          [resource.instance_eval(&finder)].flatten.compact.each do |other|
            found << [relation, *(other.is_a?(Puppet::Type) ? [other.type, other.title] : [type.downcase, other.to_s])]
          end
        end
        found
      end
    end

    on_resource(:generate) do |resource|
      resource.pre_run_check
      resource.respond_to?(:generate) ? made(resource.generate) : []
    end

    # One that the catalog has already gets a turn of its own.
    on_resource(:expand) do |resource|
      more = resource.respond_to?(:eval_generate) ? [resource.eval_generate].flatten.compact : []
      made(more.reject { |each| @catalog.resource(each.type.to_s, each.title) })
    end

    on_resource(:ready) { |resource| resource.suitable? }

    on_resource(:observe) do |resource|
      raise Puppet::Error, unsuitable(resource) unless resource.suitable?

      prefetch(resource)
      current = resource.retrieve_resource.to_hash
      stale(resource, current).map do |property|
        [property.name, shown(property.is_to_s(current[property.name])), shown(property.should_to_s(property.should)),
         property.sensitive]
      end
    end

    on_resource(:sync) do |resource, name|
      property = resource.parameter(name.to_sym)
      wanted = property.should
      property.sync
      @synced[resource] << property.class.value_collection.match?(wanted)&.invalidate_refreshes
      nil
    end

    on_resource(:flush) do |resource|
      resource.flush if resource.respond_to?(:flush)
      if resource.self_refresh?
        resource.refresh
        @synced[resource] << true
      end
      nil
    end

    # A change may stand for the refresh, as starting a service does.
    on_resource(:refresh) do |resource|
      resource.refresh unless @synced[resource].any?
      nil
    end

    def instances(type)
      Puppet::Type.type(type).instances.map do |resource|
        values = resource.to_resource.to_hash.reject { |name, value| value.nil? || name == :loglevel }
        values.delete(:name) if values[:name] == resource.title
        [type, resource.title, values, resource.properties.select(&:sensitive).map(&:name)]
      end
    end

    # Those to be purged are not observed before their turn: a provider may keep the file that it read, and save it
    # over what other resources have written since.
    def names(type)
      Puppet::Type.type(type).instances.map do |resource|
        @made[[type, resource.title]] = [resource, :found] unless @declared.key?([type, resource.title])
        [type, resource.title, {}, []]
      end
    end

    def finish
      @prefetched.each_key { |provider| provider.post_resource_eval if provider.respond_to?(:post_resource_eval) }
      nil
    end

    private

    def made(resources)
      [resources].flatten.compact.map do |resource|
        key = [resource.type.to_s, resource.title]
        unless @catalog.resource(*key)
          @made[key] = [resource, :generated]
          @catalog.relay(@catalog.keep(key, resource))
        end
        values = resource.original_parameters.reject { |name, _| Puppet::Type.metaparam?(name) }
        values[:ensure] = resource.should(:ensure) if resource.should(:ensure) == :absent
        secret = values.keys.select { |name| resource.parameter(name)&.sensitive }
        [*key, values.transform_values { |value| value.respond_to?(:unwrap) ? value.unwrap : value }.compact, secret]
      end
    end

    def adopt(key, description)
      resource, origin = @made.delete(key)
      return resource if origin == :generated
      return @catalog.build(description) unless description['parameters']['ensure'] == 'absent'

      resource[:ensure] = :absent
      resource.purging
      @catalog.keep(key, resource)
    end

    # A failed prefetch fails every resource of the provider, which would otherwise all look absent.
    def prefetch(resource)
      provider = resource.provider.class
      unless @prefetched.key?(provider)
        @prefetched[provider] = nil
        begin
          provider.prefetch(served_by(provider, resource.class)) if provider.respond_to?(:prefetch)
        rescue StandardError, LoadError => e
          @prefetched[provider] = "the provider #{provider.name} could not list its resources: #{Muster.explain(e)}"
        end
      end
      raise Puppet::Error, @prefetched[provider] if @prefetched[provider]
    end

    def served_by(provider, type)
      mine = @declared.values.select { |each| each.instance_of?(type) && each.suitable? }
      mine.select { |each| each.provider.instance_of?(provider) }.to_h { |each| [each.name, each] }
    end

    # Creating or removing a resource takes care of its other properties.
    def stale(resource, current)
      differs = ->(property) { property.should && !property.safe_insync?(current[property.name]) }
      existence = resource.parameter(:ensure)
      return [existence] if existence.is_a?(Puppet::Property) && differs.call(existence)

      resource.present?(current) ? (resource.properties - [existence]).select(&differs) : []
    end

    def shown(text)
      text.to_s.sub(/\A'([^']*)'\z/, '\1')
    end

    def unsuitable(resource)
      candidates = resource.provider ? [resource.provider.class] : resource.class.provider_hash.values
      lacks = candidates.map do |provider|
        missing = provider.suitable?(false)[:exists]
        "#{provider.name} #{missing ? "needs #{missing.join(', ')}" : 'is for other systems'}"
      end
      "no provider of #{resource.type} can work on this node: #{lacks.empty? ? 'it has none' : lacks.join('; ')}"
    end
  end
end
