# frozen_string_literal: true

module Muster
  # Puppet's types as Ruby objects. Each is only a name for one of the compiler's, which answers all questions.
  module Types
    PARENTS = {
      'Any' => %w[Scalar Collection CatalogEntry Undef Default Variant Optional NotUndef Type Callable Iterable Iterator
                  Struct Tuple TypeAlias TypeReference Object Runtime URI SemVerRange Init Unit TypeSet],
      'Scalar' => %w[ScalarData Regexp SemVer Timespan Timestamp],
      'ScalarData' => %w[Numeric String Boolean Enum Pattern],
      'Numeric' => %w[Integer Float], 'Collection' => %w[Array Hash], 'CatalogEntry' => %w[Resource Class]
    }.freeze
    NAMESPACE = Puppet::Pops::Types

    def self.revive(kind, first, *rest)
      return NAMESPACE::PResourceType.new(first, *rest) if kind == 'resource'
      return NAMESPACE::PClassType.new(first, *rest) if kind == 'class'

      name, text = rest
      constant = "P#{name}Type"
      NAMESPACE.const_get(NAMESPACE.const_defined?(constant, false) ? constant : :PObjectType).named(text, first)
    end

    # For what the compiler knows by a number that lasts for one request.
    module Handle
      def __hold(handle)
        @handle = handle
        @request = Wire.request_of_handles
        self
      end

      def __handle = (['handle', @handle] if @handle && @request == Frame.current.request)
    end
  end
end

module Puppet::Pops::Types
  # A type of the compiler's, which answers for it.
  class PAnyType
    include Muster::Types::Handle
    include Muster::State::Ours

    def self.named(text, handle = nil) = allocate.tap { |type| type.instance_variable_set(:@text, text) }.__hold(handle)

    def self.const_missing(name) = name == :DEFAULT ? named(self.name[/::P(\w+)Type\z/, 1]) : super

    def initialize(*) = raise(Muster::Failure::Unsupported, "#{self.class}.new; use TypeParser")

    def to_s = @text
    alias inspect to_s

    def name = @text[/\A[^\[]+/]
    alias simple_name name

    def instance?(value) = Muster::Channel.ask('instance', self, value)

    def assignable?(other) = Muster::Channel.ask('assignable', self, other)

    def ==(other) = other.is_a?(PAnyType) && to_s == other.to_s
    alias eql? ==

    def hash = to_s.hash

    def create(*arguments) = Muster::Frame.current.call_function(0, 'new', [self, *arguments], nil)

    def generalize = Muster::Channel.ask('generalize', self)

    def iterable? = false

    def method_missing(name, *) = __attribute(name).fetch(0) { super }

    def __attribute(name) = Muster::Channel.ask('type_attribute', self, name.to_s)

    def __parts = __handle || ['type', @text]
  end

  Muster::Types::PARENTS.each do |parent, names|
    names.each { |name| const_set("P#{name}Type", Class.new(const_get("P#{parent}Type"))) }
  end

  # A resource type, or a reference to one resource.
  class PResourceType
    attr_reader :type_name, :title

    def initialize(type_name, title = nil, text = nil)
      @type_name = type_name && Puppet::Resource.capitalized(type_name)
      @title = title
      @text = text || (title ? "#{@type_name}['#{title}']" : @type_name || 'Resource')
    end

    def __parts = ['resource', type_name, title]

    def __reference = Puppet::Resource.new(type_name, title || '')
  end

  # A reference to a class.
  class PClassType
    attr_reader :class_name

    def initialize(class_name, text = nil)
      @class_name = class_name
      @text = text || (class_name ? "Class[#{class_name}]" : 'Class')
    end

    def __parts = ['class', class_name]

    def __reference = Puppet::Resource.new('Class', class_name)
  end

  # Has the compiler read a type from text.
  class TypeParser
    extend Muster::Partial

    def self.singleton = new

    def parse(text, _context = nil) = Muster::Channel.ask('parse_type', text)
  end

  # Has the compiler infer and compare types.
  class TypeCalculator
    extend Muster::Partial

    def self.singleton = new

    # What is inferred remembers its value, since our mismatches are described from values.
    def infer_set(value)
      Muster::Channel.ask('type_of', value, 'detailed').tap { |type| type.instance_variable_set(:@of, [value]) }
    end

    def infer(value) = Muster::Channel.ask('type_of', value, 'reduced')

    def infer_generic(value) = Muster::Channel.ask('type_of', value, 'generalized')

    def generalize(type) = type.generalize

    def instance?(type, value) = type.instance?(value)

    def assignable?(type, other) = type.assignable?(other)

    %i[infer_set infer infer_generic generalize instance? assignable?].each do |name|
      define_singleton_method(name) { |*arguments| new.public_send(name, *arguments) }
    end
  end

  # Has the compiler say why a value is not of a type.
  class TypeMismatchDescriber
    extend Muster::Partial

    def self.singleton = new

    def describe_mismatch(subject, wanted, given)
      values = given.instance_variable_get(:@of)
      return "#{subject} #{Muster::Channel.ask('mismatch', wanted, values.first)}" if values

      "#{subject} expects a #{wanted} value, got #{given}"
    end
  end

  class TypeAssertionError < Puppet::Error; end

  module TypeAsserter
    extend Muster::Partial

    def self.assert_instance_of(subject, type, value, nil_is_fine = false)
      objection = Muster::Channel.ask('mismatch', type, value) unless value.nil? && nil_is_fine
      return value unless objection

      subject = yield(subject) if block_given?
      raise TypeAssertionError, "#{subject.is_a?(Array) ? format(*subject) : subject} #{objection}"
    end
  end

  module TypeFormatter
    extend Muster::Partial

    def self.singleton = self

    def self.string(type) = type.to_s
  end

  # Has the compiler format a value.
  class StringConverter
    extend Muster::Partial

    def self.singleton = new

    def self.convert(...) = new.convert(...)

    def convert(value, formats = :default) = PStringType::DEFAULT.create(value, formats)
  end

  # Anything that `each` takes, with its items fetched.
  class Iterable
    include Enumerable

    def self.on(value)
      return value if value.is_a?(Iterable)

      new(value.is_a?(Array) || value.is_a?(Hash) ? value.to_a : Muster::Channel.ask('iterate', value),
          value.is_a?(Hash))
    end

    def self.asserted_iterable(_caller, value, _infer = false) = on(value)

    def initialize(items, hash_style = false)
      @items = items
      @hash_style = hash_style
      @position = 0
    end

    def hash_style? = @hash_style

    def unbounded? = false

    def size = @items.size

    def each(&block) = @items.each(&block)

    def next = @position < size ? @items[(@position += 1) - 1] : raise(StopIteration)

    def __parts = ['iterator', @items]

    def __legacy = raise(Puppet::Error, 'A function of the 3.x API cannot take an Iterator')
  end
end

%w[type_parts type_factory].each { |name| require "#{__dir__}/#{name}" }
