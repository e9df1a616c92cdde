# Facter's API for module code, answering from the facts that the agent gathered. Facter itself is never loaded.
require 'timeout'
require_relative 'execution'
require_relative 'resolution'

%w[facter facter/util/resolution facter/util/fact facter/core/execution facter/core/aggregate].each do |feature|
  $LOADED_FEATURES << "#{feature}.rb"
end

module Facter
  EXTERNAL_WEIGHT = 10_000
  FORCED_WEIGHT = 1_000_000

  module Util
    # One name, with the value that the agent knows for it and the resolutions that modules add.
    class Fact
      attr_reader :name

      def initialize(name, known = nil, weight = 0)
        @name = name.to_sym
        @known = known
        @known_weight = weight
        @resolutions = []
      end

      def add(options = {}, &block)
        define_resolution(options[:name], options, &block)
      end

      def define_resolution(name, options = {}, &block)
        found = name && resolution(name)
        found ||= Resolution.new(name, options).tap { |fresh| @resolutions << fresh }
        found.instance_eval(&block) if block
        flush
        found
      end

      def resolution(name)
        @resolutions.find { |each| each.name == name }
      end

      def flush
        @resolved = false
      end

      def settle(value)
        @known = value unless value.nil?
        @settled = true
      end

      def custom?
        !@settled && @resolutions.any?
      end

      def value
        return @known unless custom?
        return @value if @resolved

        # A fact that asks for itself, directly or not, sees what the agent knows.
        @resolved = true
        @value = @known
        found = Facter.guard.call(name.to_s) { Facter.normalize(resolve) }
        @value = found.nil? ? @known : found
      end

      private

      def resolve
        @resolutions.each_with_index.sort_by { |each, index| [-each.weight, index] }.each do |each, _|
          break if !@known.nil? && each.weight <= @known_weight

          found = each.suitable? ? each.value : nil
          return found unless found.nil?
        end
        nil
      end
    end
  end

  @facts = {}
  @guard = ->(_name, &work) { work.call }

  class << self
    # Runs the resolving of one fact, given its name and a block.
    attr_accessor :guard
    attr_reader :facts

    def know(name, value, weight = 0)
      @facts[name] = Util::Fact.new(name, value, weight)
    end

    def define_fact(name, _options = {}, &block)
      name = name.to_s.downcase
      found = @facts[name] ||= Util::Fact.new(name)
      found.instance_eval(&block) if block
      found
    end

    def add(name, options = {}, &block)
      define_fact(name).tap { |found| found.add(options, &block) }
    end

    def fact(name)
      name = name.to_s.downcase
      @facts[name] || value(name).then { |found| Util::Fact.new(name, found) unless found.nil? }
    end
    alias [] fact

    def value(query)
      whole = @facts[query.to_s.downcase]
      return whole.value if whole

      name, *path = query.to_s.split('.')
      path.reduce(@facts[name.to_s.downcase]&.value) do |holder, key|
        case holder
        when Hash then holder[key]
        when Array then holder[key.to_i] if key.match?(/\A\d+\z/)
        end
      end
    end
    alias core_value value

    def to_hash
      @facts.dup.transform_values(&:value).compact
    end

    def each(&block)
      to_hash.each(&block)
    end

    def list
      @facts.keys.sort
    end

    def version
      value(:facterversion)
    end

    # The agent checks the rest. These are the faults that the channel to it would hide, or die of.
    def normalize(value, depth = 0)
      raise ArgumentError, 'it is nested more than 100 deep' if depth > 100

      case value
      when Hash then value.to_h { |key, item| [normalize(key.to_s), normalize(item, depth + 1)] }
      when Array then value.map { |item| normalize(item, depth + 1) }
      when Symbol then value.to_s
      when String then utf8(value)
      when Float then value.finite? ? value : raise(ArgumentError, 'it holds a number that is not finite')
      else value
      end
    end

    def utf8(text)
      unlabelled = [Encoding::BINARY, Encoding::US_ASCII].include?(text.encoding)
      text = unlabelled ? text.dup.force_encoding('UTF-8') : text.encode('UTF-8')
      text.valid_encoding? ? text : raise(ArgumentError, 'it holds text that is not UTF-8')
    end

    def warn(message)
      $stderr.puts(message)
    end
    alias warnonce warn
    alias log_exception warn

    # The agent has loaded every fact already, and does its own logging.
    %i[debug debugonce debugging debugging? trace on_message search search_external load_external loadfacts
       clear reset flush].each { |name| define_method(name) { |*| nil } }
  end
end
