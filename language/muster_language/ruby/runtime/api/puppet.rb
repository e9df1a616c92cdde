# frozen_string_literal: true

module Muster
  autoload :Parameters, "#{__dir__}/parameters"
  autoload :Types, "#{__dir__}/types"
  autoload :RichValues, "#{__dir__}/rich_values"
  autoload :ResourceTypes, "#{__dir__}/resource_types"

  # Puppet.warning and the like, for all that has them.
  module Logging
    def self.say(level, text, once = nil) = Channel.note('log', level, Wire.readable(text), once&.to_s) && nil

    %w[info notice warning err alert emerg crit].each do |level|
      define_method(level) { |text| Logging.say(level, text.is_a?(Array) ? text.join(' ') : text) }
    end

    def debug(*) = nil

    def send_log(level, text) = public_send(level, text)

    def deprecation_warning(text, key = nil) = Logging.say('warning', text, key || text)

    def warn_once(_kind, key, text, *) = Logging.say('warning', text, key)

    def log_exception(error, text = nil, *) = err(text.is_a?(String) ? text : error.message)
  end

  # What Puppet.lookup has in a compile and we lack. Other keys are unset, as those of Bolt are.
  CONTEXT = %i[environments root_environment static_loader ssl_context http_session plugins server serverport].freeze

  # Puppet.runtime.
  module Runtime
    extend Partial

    def self.[](name) = name == :facter ? Facter : raise(Failure::Unsupported, "Puppet.runtime[#{name.inspect}]")
  end

  # Puppet.run_mode.
  module RunMode
    extend Partial

    def self.name = :server

    def self.server? = true

    def self.agent? = false

    def self.user? = false
  end

  # Puppet.features: whether a library can be loaded, or what kind of system this is.
  class Features
    FIXED = { posix: true, microsoft_windows: false, windows: false, jruby: false, pson: false }.freeze

    def add(name, libs: [], &test)
      Code.loading&.definitions&.store([:feature, name.to_sym], test || -> { Array(libs).each { |each| require each } })
    end

    def method_missing(method, *)
      name = method.to_s.delete_suffix('?').to_sym
      return FIXED[name] if FIXED.key?(name)
      return Process.uid.zero? if name == :root

      test = Code.feature("puppet/feature/#{name}")&.definitions&.[]([:feature, name])
      (test ? test.call : require(name.to_s) || true) ? true : false
    rescue LoadError
      false
    end

    def respond_to_missing?(method, _all) = method.end_with?('?')
  end
end

# The root of our own small version of Puppet's API.
module Puppet
  extend Muster::Partial
  extend Muster::Logging

  # The base of Puppet's errors.
  class Error < RuntimeError
    attr_accessor :original, :file, :line, :pos

    def initialize(message = nil, *details)
      super(message)
      @original = details.find { |each| each.is_a?(Exception) }
      @file, @line, @pos = details - [@original]
    end

    def to_s
      place = { file: file, line: line, column: pos }.compact.map { |name, value| "#{name}: #{value}" }
      place.empty? ? super : "#{super} (#{place.join(', ')})"
    end
  end

  %i[ParseError DevError ResourceError ExecutionFailure MissingCommand].each do |name|
    const_set(name, Class.new(Error))
  end
  class ParseErrorWithIssue < ParseError; end
  class PreformattedError < ParseErrorWithIssue; end

  module Context
    class UndefinedBindingError < Error; end
  end

  module DataBinding
    class LookupError < Error; end
  end

  module Parser
    extend Muster::Partial
  end

  module Pops
    extend Muster::Partial

    MAX_INTEGER = 2**63 - 1
    MIN_INTEGER = -2**63
  end

  { resource: %i[Resource], node: %i[Node Module], file_system: %i[FileSystem], resource_types: %i[Type],
    resource_api: %i[ResourceApi], data_types: %i[DataTypes],
    attributes: %i[Parameter Property Provider Coercion] }.each do |file, names|
    names.each { |name| autoload name, "#{__dir__}/#{file}" }
  end

  FOUND = {
    current_environment: -> { Node::Environment.__one }, global_scope: -> { Parser::Scope.__top },
    trusted_information: -> { Node.trusted_information }, loaders: -> { Pops::Loader.new }, rich_data: -> { true }
  }.freeze
  private_constant :FOUND

  class << self
    def version = PUPPETVERSION

    def minor_version = version[/\A\d+\.\d+/]

    def settings = Muster::Settings.new

    def [](name) = settings[name]

    def []=(name, value)
      settings[name] = value
    end

    def features = Muster::Features.new

    def runtime = Muster::Runtime

    def run_mode = Muster::RunMode

    def lookup(key)
      overridden = Muster::Frame.stack.map(&:overrides).reverse.find { |each| each&.key?(key) }
      return overridden[key] if overridden
      return FOUND[key].call if FOUND.key?(key)
      raise Muster::Failure::Unsupported, "Puppet.lookup(#{key.inspect})" if Muster::CONTEXT.include?(key)

      block_given? ? yield : raise(Context::UndefinedBindingError, "#{key.inspect} is not set in a compile")
    end

    def override(values, _description = nil)
      frame = Muster::Frame.current
      before = frame.overrides
      changed = values.keys.find { |key| FOUND.key?(key) && FOUND[key].call != values[key] }
      Muster::Patches.refuse("Puppet.lookup(#{changed.inspect})") if changed
      frame.keep_state
      frame.overrides = (before || {}).merge(values)
      yield
    ensure
      frame.overrides = before
    end

    # A process serves one version of Puppet, which it learns from its first compile.
    def __become(release)
      return if const_defined?(:PUPPETVERSION, false)

      const_set(:PUPPETVERSION, release.freeze)
      Muster::Libraries.quietly { require "#{__dir__}/pson" } if release.to_i < 8
    end
  end
end

module PuppetX; end

autoload :Facter, "#{__dir__}/facter"
autoload :SemanticPuppet, "#{__dir__}/rich_values"

class Object
  private

  # Puppet's hooks for translation.
  def _(text) = text

  def n_(one, many, count) = count == 1 ? one : many
end
