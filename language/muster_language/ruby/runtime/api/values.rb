# frozen_string_literal: true

module Puppet::Pops
  autoload :Time, "#{__dir__}/rich_values"
  %i[Serialization Evaluator Parser Utils Adaptable].each { |name| autoload name, "#{__dir__}/pops" }
  %i[Lookup MergeStrategy].each { |name| autoload name, "#{__dir__}/lookup" }

  module PuppetStack
    extend Muster::Partial

    # Only the innermost call is known.
    def self.stacktrace = Muster::Channel.ask('stack')

    def self.top_of_stack = stacktrace.first || []
  end

  # The roots of the types' classes, and Sensitive. The rest load when they are first named.
  module Types
    extend Muster::Partial

    def self.const_missing(name)
      Muster::Types.name
      const_defined?(name, false) ? const_get(name) : super
    end

    class PAnyType
      extend Muster::Partial
    end

    class PSensitiveType < PAnyType
      # A value that must not be shown.
      class Sensitive
        def initialize(value)
          @value = value
        end

        def unwrap = @value

        def to_s = 'Sensitive [value redacted]'

        def inspect = "#<#{self}>"

        def hash = @value.hash

        def ==(other) = other.is_a?(Sensitive) && other.unwrap.eql?(@value)
        alias eql? ==

        def __parts = ['sensitive', @value]
      end
    end

    # Here already, since code often tests whether it is defined.
    class PBinaryType < PAnyType
      autoload :Binary, "#{__dir__}/rich_values"
    end
  end
end
