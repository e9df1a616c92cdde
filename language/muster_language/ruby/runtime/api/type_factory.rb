# frozen_string_literal: true

module Puppet::Pops::Types
  # Makes types, by writing them out for the compiler to read.
  module TypeFactory
    extend Muster::Partial

    RUBY_CLASSES = { String => 'String', Integer => 'Integer', Float => 'Float', Numeric => 'Numeric', Array => 'Array',
                     Hash => 'Hash', NilClass => 'Undef', TrueClass => 'Boolean', FalseClass => 'Boolean' }.freeze

    class << self
      %w[Any Boolean Data RichData Default Float Integer Numeric Scalar ScalarData Undef Binary Regexp Timestamp
         Timespan SemVer SemVerRange Deferred Error].each do |name|
        define_method(name.gsub(/(?<=[a-z])(?=[A-Z])/, '_').downcase) { __of(name) }
      end

      { optional: 'Optional', variant: 'Variant', not_undef: 'NotUndef', sensitive: 'Sensitive', type_type: 'Type',
        iterable: 'Iterable', iterator: 'Iterator', enum: 'Enum', pattern: 'Pattern', range: 'Integer',
        float_range: 'Float', struct: 'Struct' }.each do |method, name|
        define_method(method) { |*parameters| __of(name, *parameters) }
      end

      def string(size = nil) = __of('String', *size&.range)

      def array_of(items, size = nil) = __of('Array', items, *size&.range)

      def hash_kv(keys, values, size = nil) = __of('Hash', keys, values, *size&.range)

      def hash_of(values, keys = scalar, size = nil) = hash_kv(keys, values, size)

      def tuple(types = [], size = nil) = __of('Tuple', *types, *size&.range)

      def array_of_any = __of('Array')

      def hash_of_any = __of('Hash')

      def array_of_data = array_of(data)

      def hash_of_data = hash_kv(string, data)

      def resource(type_name = nil, title = nil) = PResourceType.new(type_name, title)

      def host_class(name = nil) = PClassType.new(name)

      def __of(name, *parameters)
        list = parameters.map { |each| written(each) }.join(', ')
        TypeParser.new.parse(parameters.empty? ? name : "#{name}[#{list}]")
      end

      private

      def written(value)
        case value
        when Class then RUBY_CLASSES.fetch(value) { raise Muster::Failure::Unsupported, "type for #{value}" }
        when String then "'#{value.gsub(/['\\]/) { |character| "\\#{character}" }}'"
        when Regexp then value.inspect
        when Hash then "{#{value.map { |key, item| "#{written(key)} => #{written(item)}" }.join(', ')}}"
        when nil, Float::INFINITY, -Float::INFINITY then 'default'
        else value.to_s
        end
      end
    end
  end

  { PIntegerType => :range, PFloatType => :float_range, PStringType => :string, PArrayType => :array_of,
    PHashType => :hash_kv, PTupleType => :tuple, POptionalType => :optional, PNotUndefType => :not_undef,
    PSensitiveType => :sensitive, PTypeType => :type_type }.each do |type, maker|
    type.define_singleton_method(:new) { |*parameters| TypeFactory.public_send(maker, *parameters) }
  end
  { PEnumType => :enum, PVariantType => :variant, PPatternType => :pattern }.each do |type, maker|
    type.define_singleton_method(:new) { |list, *rest| TypeFactory.public_send(maker, *list, *rest) }
  end
end
