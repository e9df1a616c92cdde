# frozen_string_literal: true

# What the types are made of. Plain attributes, such as `element_type`, need no method here: the compiler has them.
module Puppet::Pops::Types
  # For the types that stand for a list of values: an Enum, and an Integer with both bounds.
  module Listed
    def iterable? = Muster::Channel.ask('is_iterable', self)

    def each(&block) = Muster::Channel.ask('iterate', self).each(&block)
  end

  class PNumericType
    def numeric_from = from || -Float::INFINITY

    def numeric_to = to || Float::INFINITY

    def unbounded? = from.nil? && to.nil?
  end

  class PIntegerType
    include Listed

    def range = [numeric_from, numeric_to]

    def size = (numeric_to - numeric_from).abs + 1
  end

  class PStringType
    NON_EMPTY = named('String[1]')

    def size_type = size_type_or_value.then { |found| found unless found.is_a?(String) }

    def value = size_type_or_value.then { |found| found if found.is_a?(String) }
  end

  class PEnumType
    include Listed

    def case_insensitive? = case_insensitive
  end

  class PRegexpType
    def regexp = pattern && Regexp.new(pattern)
  end

  class POptionalType
    def optional_type = type
  end

  [PVariantType, PTupleType].each do |type|
    type.include(Enumerable)
    type.define_method(:each) { |&block| types.each(&block) }
  end

  PStructElement = Struct.new(:name, :key_type, :value_type)

  class PStructType
    include Enumerable

    def elements = __attribute(:elements).first.map { |parts| PStructElement.new(*parts) }

    def hashed_elements = elements.to_h { |element| [element.name, element] }

    def each(&block) = elements.each(&block)
  end

  # An alias passes on to its type what it does not answer itself.
  class PTypeAliasType
    def name = to_s[/\A\S+/]

    def simple_name = 'TypeAlias'

    def iterable? = resolved_type.iterable?

    def method_missing(name, ...) = __attribute(name).fetch(0) { resolved_type.public_send(name, ...) }

    def respond_to_missing?(name, all = false) = resolved_type.respond_to?(name, all)

    def resolved_type = __attribute(:resolved_type).first
  end
end
