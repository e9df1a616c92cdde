# frozen_string_literal: true

module Muster
  # Loads and calls functions of the 3.x API.
  module LegacyFunctions
    # Puppet's own functions that Ruby can call as function_NAME, and those for which that is an error.
    CORE = %w[contain create_resources digest fail file fqdn_rand generate include inline_template md5 realize require
              scanf sha1 sha256 shellquote sprintf tag tagged template versioncmp
              debug info notice warning err alert emerg crit].freeze
    WITH_VALUES = %w[digest file fqdn_rand generate inline_template md5 scanf sha1 sha256 shellquote sprintf tagged
                     template versioncmp].freeze
    MODERN = %w[assert_type binary_file break defined dig each epp filter find_file hiera hiera_array hiera_hash
                hiera_include inline_epp lest lookup map match new next reduce regsubst return reverse_each slice split
                step strftime then type with].freeze

    Definition = Struct.new(:name, :body, :arity, :rvalue)

    class << self
      def define(name, options, &body)
        State.hold(body.binding)
        # As a method, so that `return` works in it.
        method = Module.new { define_method(:body, &body) }.instance_method(:body)
        Code.loading.definitions[name] = Definition.new(name, method, options[:arity] || -1, options[:type] == :rvalue)
      end

      def call(path, name, arguments)
        definitions = Code.load(path).definitions
        raise Puppet::Error, "#{path} must define the function #{name}" unless definitions.key?(name)

        others = definitions.keys.grep(String) - [name]
        Channel.note('also_defines', others) unless others.empty?
        converted = arguments.map { |value| value.nil? ? '' : as_argument(value) }
        run(definitions[name], Puppet::Parser::Scope.__caller, converted)
      end

      def find(name)
        Code.feature("puppet/parser/functions/#{name}")
        Frame.current.units.each_key { |unit| return unit.definitions[name] if unit.definitions.key?(name) }
        nil
      end

      def exist?(name) = CORE.include?(name) || MODERN.include?(name) || !find(name).nil?

      def invoke(scope, name, arguments)
        raise ArgumentError, "function_#{name} takes one array of arguments" unless arguments.is_a?(Array)

        definition = find(name)
        return run(definition, scope, arguments) if definition
        if name == 'versioncmp' && arguments.size == 2 && arguments.all?(String)
          return Puppet::Util::Package.versioncmp(*arguments)
        end
        return scope.call_function(name, arguments) if CORE.include?(name)

        absent = "There is no function_#{name} in the 3.x API"
        raise NoMethodError, absent unless Channel.ask('function_exists', name)

        raise Puppet::ParseError, "#{absent}: use call_function('#{name}', [...])"
      end

      def as_parameter(value) = deeply(value) { |item| reference(item) }

      private

      def run(definition, scope, arguments)
        arity = definition.arity
        if arity.negative? ? arguments.size < -arity - 1 : arguments.size != arity
          wanted = arity.negative? ? "at least #{-arity - 1}" : arity
          raise ArgumentError, "#{definition.name}() takes #{wanted} arguments, not #{arguments.size}"
        end
        result = definition.body.bind_call(scope, arguments)
        deeply(result) { |item| item == :undef ? nil : item } if definition.rvalue
      end

      def as_argument(value)
        deeply(value) do |item|
          next item.inspect if item.is_a?(Regexp)

          item.respond_to?(:__legacy) ? item.__legacy : reference(item)
        end
      end

      def reference(value) = value.respond_to?(:__reference) ? value.__reference : value

      def deeply(value, &convert)
        case value
        when String, Integer then value
        when Array
          Wire.too_many(value.size) if value.size >= ITEM_LIMIT
          value.map { |item| deeply(item, &convert) }
        when Hash then value.to_h { |key, item| [deeply(key, &convert), deeply(item, &convert)] }
        else yield value
        end
      end
    end

    # Puppet::Parser::Functions.autoloader.
    class Autoloader
      extend Partial

      def load(name, *) = LegacyFunctions.exist?(name.to_s)
      alias loaded? load

      # Each function loads when it is called.
      def loadall(*) = nil
    end
  end
end

module Puppet::Parser::Functions
  extend Muster::Partial

  class << self
    def newfunction(name, options = {}, &body) = Muster::LegacyFunctions.define(name.to_s, options, &body)

    def function(name, *) = Muster::LegacyFunctions.exist?(name.to_s) && "function_#{name}"

    def rvalue?(name, *)
      Muster::LegacyFunctions.find(name.to_s)&.rvalue || Muster::LegacyFunctions::WITH_VALUES.include?(name.to_s)
    end

    def arity(name, *) = Muster::LegacyFunctions.find(name.to_s)&.arity || -1

    def autoloader = Muster::LegacyFunctions::Autoloader.new
  end
end
