# frozen_string_literal: true

module Muster
  # A hash that the compiler holds. Single entries are fetched one by one, so that only they count as read, and any
  # other use fetches it all. It is no subclass of Hash because Ruby's C code would then read it behind our back.
  class View < BasicObject
    def [](key) = @whole ? @whole[key] : __entry(key).first

    def key?(key) = @whole ? @whole.key?(key) : !__entry(key).empty?
    alias has_key? key?
    alias include? key?
    alias member? key?

    def fetch(key, *default, &block) = key?(key) ? self[key] : {}.fetch(key, *default, &block)

    def dig(key, *rest) = rest.empty? ? self[key] : self[key]&.dig(*rest)

    def values_at(*keys) = keys.map { |key| self[key] }

    def slice(*keys) = keys.select { |key| key?(key) }.to_h { |key| [key, __plain(self[key])] }

    def class = ::Hash

    def is_a?(type) = ::Hash.ancestors.include?(type)
    alias kind_of? is_a?

    def instance_of?(type) = type == ::Hash

    def nil? = false

    def respond_to?(name, all = false) = name == :_dump || {}.respond_to?(name, all)

    def to_hash = @whole ||= __whole

    def ==(other) = to_hash == other

    def method_missing(name, ...) = to_hash.__send__(name, ...)

    def respond_to_missing?(name, all) = {}.respond_to?(name, all)

    def _dump(_depth) = ::Marshal.dump(to_hash)

    def self._load(data) = ::Marshal.load(data)

    private

    def __plain(value) = View === value ? value.to_hash : value

    def __entry(key) = ::String === key ? (@entries ||= {})[key] ||= __fetch(key) : []
  end

  # $facts, or a hash within it.
  class Facts < View
    def self.frozen(value)
      return value if View === value

      value.each { |item| frozen(item) } if ::Array === value
      value.each_value { |item| frozen(item) } if ::Hash === value
      value.freeze
    end

    def initialize(path)
      @path = path
    end

    def frozen? = true

    private

    def __fetch(key) = Facts.frozen(Channel.ask('fact', [*@path, key]))

    def __whole = Facts.frozen(Channel.ask('facts', @path))
  end

  # What scope.to_hash gives.
  class Variables < View
    def initialize(scope, with_undef)
      @scope = scope
      @with_undef = with_undef
    end

    private

    def __fetch(name)
      found = name.match?(/::|\A\d+\z/) ? [] : @scope.__find(name)
      @with_undef ? found : found.compact
    end

    def __whole = @scope.__variables(true, @with_undef)
  end
end

# So that `case facts when Hash` holds.
def Hash.===(value)
  super || (equal?(Hash) && Muster::View === value)
end
