# frozen_string_literal: true

module Muster
  # An object that stands for one of the compiler's: a scope, a resource, the catalog. Each has one proxy for the whole
  # compile, so the instance variables and singleton methods that a module gives it are there for the next call.
  module Proxy
    include State::Ours

    # The value of an instance variable that Puppet has and we don't. Using it fails, and so does replacing it.
    class Absent < BasicObject
      def initialize(name)
        @name = name
      end

      def hash = 0

      def method_missing(*) = ::Kernel.raise(Failure::Unsupported, @name)
    end

    # The words for a class of proxies.
    module Declaration
      attr_reader :absent

      def lacks(*variables) = @absent = variables.to_h { |each| [each, Absent.new("#{each} of #{name}")] }
    end

    # For a class that has one instance in a compile.
    module Single
      def self.included(type)
        type.include(Proxy)
        type.define_singleton_method(:__one) { Proxy.find(type) { allocate.tap { |one| one.send(:__preset) } } }
        type.define_singleton_method(:new) { |*| raise Failure::Unsupported, "#{type}.new" }
      end
    end

    @all = {}

    class << self
      attr_reader :all

      # Partial comes first, so that our `respond_to_missing?` is in front of its.
      def append_features(type)
        type.extend(Declaration, Partial)
        super
      end

      def find(*key) = (@all[key] ||= yield).__touch

      def owning(singleton_class) = @all.each_value.find { |proxy| proxy.singleton_class.equal?(singleton_class) }
    end

    # Puts it among those that the current request checks.
    def __touch
      Frame.current.proxies[self] = true
      self
    end

    def __check
      replaced, = @__preset.find { |name, value| !value.equal?(instance_variable_get(name)) }
      Patches.refuse("#{replaced} of #{self.class}") if replaced
      Frame.current.keep_state if instance_variables.size > @__count
    end

    def __gained(method)
      Patches.refuse("#{self.class}##{method}") if Patches.puppets?(self.class.name, method)
      Frame.current.keep_state
    end

    # A method that Puppet has and we lack is claimed too, so that calling it fails and no other branch is taken.
    def respond_to_missing?(method, _all = false) = PuppetNames.of(self.class.name).include?(method)

    def inspect = to_s

    private

    # The last step of `initialize`.
    def __preset(own = nil)
      @__preset = own ? self.class.absent.merge(own) : self.class.absent
      @__preset.each { |name, value| instance_variable_set(name, value) }
      @__count = instance_variables.size + 1
    end

    def singleton_method_added(method) = __gained(method)

    def singleton_method_undefined(method) = __gained(method)
  end
end
