# frozen_string_literal: true

# The classes that a resource type's attributes are made from. A compile needs only their names and which are namevars,
# so the words that say how the agent treats a value are taken and dropped.
module Puppet
  # An attribute of a resource type, as its definition declares it.
  class Parameter
    extend Muster::Partial

    class << self
      attr_accessor :name, :doc, :required_features, :array_matching, :metaparam

      def isnamevar = @isnamevar = true

      def isnamevar? = @isnamevar || false

      %i[desc defaultto nodefault munge unmunge validate newvalue newvalues aliasvalue isrequired sensitive
         defaultvalues initvars].each do |word|
        define_method(word) { |*, **| nil }
      end

      def inherited(child)
        super
        child.doc = +''
      end

      def to_s = name&.to_s || super
    end

    # Types call these with `super`, or give them other names.
    %i[munge unmunge validate unsafe_munge unsafe_validate value value= should should= insync? is_to_s should_to_s
       change_to_s retrieve sync set property_matches?].each do |name|
      define_method(name) { |*| raise Muster::Failure::Unsupported, "#{self.class}##{name}, which only an agent runs" }
    end

    %i[Boolean Path PackageOptions].each { |name| const_set(name, Class.new(self)) }
    Path.define_singleton_method(:accept_arrays) { |*| nil }
  end

  # An attribute that a provider would keep in sync.
  class Property < Parameter
    %i[Boolean Ensure List KeyValue].each { |name| const_set(name, Class.new(self)) }
    OrderedList = Class.new(List)
    KeyValue.singleton_class.attr_accessor :log_only_changed_or_new_keys
  end

  # Providers never run in a compile, but helpers that types load may define some.
  class Provider
    extend Muster::Partial

    class << self
      attr_accessor :doc, :resource_type, :__body
      attr_writer :name

      def name = @name || super

      # A provider's body is for the agent, so it runs here only if a type calls something that it may define.
      def method_missing(name, *arguments, &block)
        body = __body or return super

        self.__body = nil
        class_eval(&body)
        public_send(name, *arguments, &block)
      end

      %i[desc commands optional_commands has_command confine defaultfor notdefaultfor has_feature has_features
         mk_resource_methods initvars].each do |word|
        define_method(word) { |*, **| nil }
      end
    end

    %i[ParsedFile Package Exec].each { |name| const_set(name, Class.new(self)) }
  end

  module Coercion
    extend Muster::Partial
  end
end
