# frozen_string_literal: true

module Muster
  # The Ruby forms of binaries, times, versions, URIs, Deferred values and instances of Object types.
  module RichValues
    def self.revive(kind, first, *rest)
      case kind
      when 'binary' then Puppet::Pops::Types::PBinaryType::Binary.new([first].pack('H*'))
      when 'timestamp' then Puppet::Pops::Time::Timestamp.new(Integer(first))
      when 'timespan' then Puppet::Pops::Time::Timespan.new(Integer(first))
      when 'semver' then SemanticPuppet::Version.parse(first)
      when 'semver_range' then SemanticPuppet::VersionRange.new(first)
      when 'uri' then URI.parse(first)
      when 'iterator' then Puppet::Pops::Types::Iterable.new(first)
      when 'deferred' then Deferred.new(first, *rest)
      when 'object' then Instance.new(*rest).__hold(first)
      when 'native' then (rest[0] == 'ResultSet' ? ResultSet : RunbookValue).new(*rest).__hold(first)
      end
    end

    # Equal when their parts are, and text to a function of the 3.x API.
    module Simple
      def ==(other) = other.instance_of?(self.class) && __parts == other.__parts
      alias eql? ==

      def hash = __parts.hash

      def __legacy = to_s
    end

    # A call that the agent will make.
    class Deferred
      extend Partial

      attr_reader :name, :arguments

      def initialize(name, arguments)
        @name = name
        @arguments = arguments
      end

      def ==(other) = other.is_a?(Deferred) && __parts == other.__parts

      def to_s = Channel.ask('text', self)

      def __parts = ['deferred', name, arguments]
    end

    # A value of an Object type.
    class Instance
      extend Partial
      include Types::Handle

      def initialize(type_name, attributes, text)
        @type_name = type_name
        @attributes = attributes
        @text = text
      end

      def _pcore_init_hash = @attributes

      def _pcore_type = Channel.ask('parse_type', @type_name)

      def to_s = @text

      def method_missing(name, *) = @attributes.fetch(name.to_s) { super }

      def respond_to_missing?(name, _all = false) = @attributes.key?(name.to_s)

      def __parts = __handle || raise(Puppet::Error, "A #{@type_name} cannot be kept from one call to the next")
    end

    # A Target, a Result or another of the values that only a runbook has. Ruby can read it, and not change it.
    class RunbookValue < Instance
      def [](key) = @attributes.fetch('value') { state }[key]

      def ok? = ok

      def ==(other) = other.is_a?(RunbookValue) && to_s == other.to_s
      alias eql? ==

      def hash = to_s.hash
    end

    # The results of one step of a runbook.
    class ResultSet < RunbookValue
      include Enumerable

      def each(&block) = results.each(&block)

      def [](index) = results[index]

      def size = results.size
      alias length size

      def empty? = results.empty?

      def ok = results.all?(&:ok)

      def targets = results.map(&:target)

      def names = targets.map(&:name)

      def to_data = results.map(&:to_data)
    end
  end
end

class Puppet::Pops::Types::PBinaryType
  # Bytes that are not text.
  class Binary
    extend Muster::Partial
    include Muster::RichValues::Simple

    class << self
      def from_binary_string(bytes) = new(bytes)

      def from_string(text) = new(text.encode('UTF-8'))

      def from_base64(text) = new(text.unpack1('m'))

      def from_base64_strict(text) = new(text.unpack1('m0'))
    end

    attr_reader :binary_buffer

    def initialize(bytes)
      @binary_buffer = bytes.b.freeze
    end

    def to_s = [binary_buffer].pack('m0')

    def relaxed_to_s = [binary_buffer].pack('m')

    def urlsafe_to_s = to_s.tr('+/', '-_')

    def length = binary_buffer.size

    def __parts = ['binary', binary_buffer.unpack1('H*')]
  end
end

module Puppet::Pops
  module Time
    extend Muster::Partial

    NSECS_PER_SEC = 1_000_000_000

    # A number of nanoseconds.
    class TimeData
      extend Muster::Partial
      include Comparable
      include Muster::RichValues::Simple

      attr_reader :nsecs

      def initialize(nanoseconds)
        @nsecs = nanoseconds
      end

      def <=>(other) = other.is_a?(Numeric) ? to_f <=> other : (nsecs <=> other.nsecs if other.instance_of?(self.class))

      %w[+ - * / %].each do |operator|
        define_method(operator) { |other| Muster::Channel.ask('arithmetic', operator, self, other) }
      end

      def to_i = nsecs / NSECS_PER_SEC

      def to_f = nsecs.fdiv(NSECS_PER_SEC)

      def to_s = Muster::Channel.ask('text', self)

      def format(*how) = Muster::Frame.current.call_function(0, 'strftime', [self, *how], nil)
    end

    # A length of time.
    class Timespan < TimeData
      SECONDS = { days: 86_400, hours: 3600, minutes: 60, seconds: 1 }.freeze

      def self.from_hash(fields) = Types::PTimespanType::DEFAULT.create(fields)

      def self.parse(*arguments) = Types::PTimespanType::DEFAULT.create(*arguments)

      SECONDS.each { |unit, length| define_method("total_#{unit}") { to_i / length } }

      def days = total_days

      def hours = total_hours % 24

      def minutes = total_minutes % 60

      def seconds = total_seconds % 60

      def total_milliseconds = nsecs / 1_000_000

      def __parts = ['timespan', nsecs]
    end

    # A moment.
    class Timestamp < TimeData
      def self.from_time(time) = new(time.to_i * NSECS_PER_SEC + time.nsec)

      def self.now = from_time(::Time.now)

      def self.parse(*arguments) = Types::PTimestampType::DEFAULT.create(*arguments)

      def to_time = ::Time.at(to_i, nsecs % NSECS_PER_SEC, :nsec).utc

      def __parts = ['timestamp', nsecs]
    end
  end
end

module SemanticPuppet
  extend Muster::Partial

  # A semantic version.
  class Version
    extend Muster::Partial
    include Comparable
    include Muster::RichValues::Simple

    class ValidationFailure < ArgumentError; end

    NUMBER = /0|[1-9]\d*/
    LABELS = /[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*/
    FORM = /\A(#{NUMBER})\.(#{NUMBER})\.(#{NUMBER})(?:-(#{LABELS}))?(?:\+(#{LABELS}))?\z/

    def self.valid?(text) = FORM.match?(text)

    def self.parse(text)
      found = FORM.match(text) or raise ValidationFailure, "'#{text}' is not a semantic version"
      new(*found.captures.first(3).map(&:to_i), *found.captures.last(2))
    end

    attr_reader :major, :minor, :patch, :prerelease, :build

    def initialize(major, minor, patch, prerelease = nil, build = nil)
      @major, @minor, @patch, @prerelease, @build = major, minor, patch, prerelease, build
    end

    def <=>(other) = Muster::Channel.ask('order', self, other)

    def next(part)
      case part
      when :major then Version.new(major + 1, 0, 0)
      when :minor then Version.new(major, minor + 1, 0)
      when :patch then Version.new(major, minor, patch + 1)
      end
    end

    def stable? = prerelease.nil?

    def to_s = "#{major}.#{minor}.#{patch}#{"-#{prerelease}" if prerelease}#{"+#{build}" if build}"

    def __parts = ['semver', to_s]
  end

  # A range of semantic versions.
  class VersionRange
    extend Muster::Partial
    include Muster::RichValues::Simple

    def self.parse(text)
      raise ArgumentError, "'#{text}' is not a range of versions" unless Muster::Channel.ask('is_version_range', text)

      new(text)
    end

    def initialize(text)
      @text = text
    end

    def include?(version) = Muster::Channel.ask('includes', self, version)
    alias cover? include?
    alias member? include?
    alias === include?

    def to_s = @text
    alias inspect to_s

    def __parts = ['semver_range', @text]
  end
end
