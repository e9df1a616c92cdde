# frozen_string_literal: true

module Muster
  # Loads a module's resource type, and describes it to the compiler.
  module ResourceTypes
    class << self
      def describe(path, name)
        type = load(path, name)
        patterns = patterns_of(type) if own_patterns?(type) || type.key_attributes.size != 1
        provider = Code.settle("providers:#{name}") || !type.providers.empty? ? ['provider'] : []
        { 'name' => name, 'attributes' => type.__attributes.map(&:to_s) | provider,
          'key_attributes' => type.key_attributes.map(&:to_s), 'isomorphic' => type.isomorphic? ? true : false,
          'titles_need_ruby' => patterns == :ruby, 'title_patterns' => (patterns unless patterns == :ruby) }
      end

      def parse_title(path, name, title)
        load(path, name).title_patterns.each do |pattern, attributes|
          found = pattern.match(title) or next
          values = attributes.zip(found.captures).map { |(_, convert), text| convert ? convert.call(text) : text }
          return attributes.map { |attribute, _| attribute.to_s }.zip(values).to_h
        end
        raise Puppet::Error, "The title '#{title}' fits none of the title patterns of the type #{name}"
      end

      private

      def load(path, name)
        Code.load(path).definitions[name.to_sym] or raise Puppet::Error, "#{path} must define the resource type #{name}"
      end

      def own_patterns?(type) = type.method(:title_patterns).owner != Puppet::Type.singleton_class

      def patterns_of(type)
        return :ruby if !own_patterns?(type) && type.key_attributes.size > 1

        type.title_patterns&.map do |pattern, attributes|
          return :ruby unless attributes.all? { |_, convert| convert.nil? || identity?(convert) }

          [pattern.to_s, attributes.map { |attribute, _| attribute.to_s }]
        end
      end

      def identity?(convert)
        probe = BasicObject.new
        probe.equal?(convert.call(probe))
      rescue StandardError
        false
      end
    end
  end
end

module Puppet
  # The words that define a resource type.
  class Type
    extend Muster::Partial
    extend Muster::Logging
    extend Util
    include Util

    METAPARAMETERS = %i[noop schedule audit loglevel alias tag require subscribe before notify stage].freeze
    # The compiler knows the core types' attributes, but not which of them are properties.
    CORE_PROPERTIES = {
      exec: %w[returns], notify: %w[message], group: %w[ensure gid members attributes],
      package: %w[ensure package_settings flavor mark], service: %w[enable ensure logonaccount flags],
      file: %w[content checksum_value target ensure owner group mode type seluser selrole seltype selrange ctime mtime],
      user: %w[ensure home uid gid comment shell password password_min_age password_max_age password_warn_days groups
               expiry roles auths profiles keys project attributes salt iterations loginclass]
    }.freeze

    class << self
      attr_accessor :doc, :self_refresh
      attr_reader :name, :providers
      attr_writer :isomorphic

      def newtype(name, options = {}, &body)
        name = name.to_s.downcase.to_sym
        type = Class.new(Type) { start(name) }
        constant = name.capitalize
        Type.send(:remove_const, constant) if Type.const_defined?(constant, false)
        Type.const_set(constant, type)
        options.each { |option, value| type.public_send("#{option}=", value) if type.respond_to?("#{option}=") }
        Muster::Code.loading.definitions[name] = type
        type.class_eval(&body) if body
        manages_itself = %i[exists? create destroy].all? { |method| type.public_method_defined?(method) }
        type.ensurable if manages_itself && !type.validproperty?(:ensure)
        type
      end

      def type(name)
        name = name.to_s.downcase
        Muster::Code.feature("puppet/type/#{name}")&.definitions&.[](name.to_sym) || core_type(name)
      end

      def newparam(name, options = {}, &body) = attribute(@parameters, name, Parameter, options, &body)

      def newproperty(name, options = {}, &body) = attribute(@properties, name, Property, options, &body)

      def ensurable(&body) = newproperty(:ensure, parent: Property::Ensure, &body)

      def provide(name, options = {}, &body)
        @providers << name
        provider = Class.new(options[:parent].is_a?(Class) ? options[:parent] : Provider)
        provider.name = name.to_sym
        provider.resource_type = self
        provider.__body = body
        provider
      end

      %i[desc feature validate autorequire autobefore autosubscribe autonotify apply_to_device apply_to_host
         apply_to_all].each do |word|
        define_method(word) { |*, **| nil }
      end

      def providify = @providers << :any

      def parameters = @parameters.keys

      def properties = @properties.values

      def validproperties = @properties.keys

      def metaparams = METAPARAMETERS

      def metaparam?(name) = METAPARAMETERS.include?(name.to_sym)

      def __attributes = key_attributes | parameters | validproperties

      def allattrs = __attributes | metaparams

      def attrtype(name)
        { property: @properties, param: @parameters, meta: metaparams }.find { |_, all| all.include?(name) }&.first
      end

      def attrclass(name) = @properties[name] || @parameters[name]

      def paramclass(name) = @parameters[name]

      def propertybyname(name) = @properties[name]

      def validproperty?(name) = @properties.fetch(name.to_sym, false)

      def validparameter?(name) = @parameters.key?(name.to_sym) || metaparam?(name)

      def validattr?(name) = name.to_sym == :name || validparameter?(name) || @properties.key?(name.to_sym)
      alias valid_parameter? validattr?

      def key_attributes = @parameters.select { |name, parameter| name == :name || parameter.isnamevar? }.keys

      def isomorphic? = defined?(@isomorphic) ? @isomorphic : true

      def title_patterns
        raise DevError, "The type #{name} has several namevars, so it needs title_patterns" if key_attributes.size > 1

        key_attributes.map { |key| [/(.*)/m, [[key]]] }
      end

      private

      def start(name)
        @name = name
        @parameters = {}
        @properties = {}
        @providers = []
        @doc = +''
      end

      def attribute(table, name, parent, options, &body)
        attribute = table[name.to_sym] = Class.new(options[:parent] || parent)
        attribute.name = name.to_sym
        constant = "#{'Parameter' if table.equal?(@parameters)}#{name.to_s.capitalize}"
        const_set(constant, attribute) if constant.match?(/\A[A-Z]\w*\z/) && !const_defined?(constant, false)
        attribute.class_eval(&body) if body
        attribute.isnamevar if options[:namevar]
        attribute
      end

      def core_type(name)
        attributes, keys = Muster::Channel.ask('code', 'core_type', name)
        return unless attributes

        Class.new(Type) do
          start(name.to_sym)
          properties = CORE_PROPERTIES.fetch(name.to_sym, [])
          properties.each { |property| newproperty(property) }
          (attributes - properties).each { |attribute| newparam(attribute, namevar: keys.include?(attribute)) }
        end
      end
    end

    # Types call these with `super`, or give them other names.
    %i[[] []= generate eval_generate refresh finish flush retrieve to_resource pre_run_check].each do |name|
      define_method(name) { |*| raise Muster::Failure::Unsupported, "#{Type}##{name}, which only an agent runs" }
    end

    # Modules borrow the file type's attributes.
    class File < Type
      CORE_PROPERTIES[:file].each { |name| const_set(name.capitalize, Class.new(Property)) }
      %w[backup checksum force ignore links path purge recurse recurselimit replace show_diff source sourceselect
         validate_cmd].each { |name| const_set("Parameter#{name.capitalize}", Class.new(Parameter)) }
    end
  end
end
