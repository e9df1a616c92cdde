# frozen_string_literal: true

# The parts of Puppet::Util that code which runs in a compile uses.
module Puppet::Util
  extend Muster::Partial

  WINDOWS_PATH = %r{\A(?:[a-z]:[\\/]|[\\/]{2}[^\\/]+[\\/][^\\/]+)}i

  %i[Execution Yaml Checksums].each { |name| autoload name, "#{__dir__}/file_system" }
  autoload :SymbolicFileMode, "#{__dir__}/file_mode"

  module_function

  def absolute_path?(path, platform = nil)
    path.is_a?(String) && (platform == :windows ? path.match?(WINDOWS_PATH) : path.match?(%r{^/}))
  end

  def deterministic_rand_int(seed, limit) = Random.new(seed).rand(limit)

  def deterministic_rand(seed, limit) = Random.new(seed).rand(limit).to_s

  def symbolizehash(hash) = hash.transform_keys { |key| key.respond_to?(:to_sym) ? key.to_sym : key }

  def create_erb(text) = ERB.new(text, trim_mode: '-')

  def uri_unescape(text) = URI::DEFAULT_PARSER.unescape(text)

  def uri_query_encode(text) = text && URI::DEFAULT_PARSER.escape(text, /[^\w.~*-]/)

  def uri_encode(text)
    path, mark, query = text.partition('?')
    pairs = query.split('&').map { |pair| pair.split('=', 2).map { |part| uri_query_encode(part) }.join('=') }
    "#{URI::DEFAULT_PARSER.escape(path)}#{mark}#{pairs.join('&')}"
  end

  def path_to_uri(path) = URI.parse("file://#{uri_encode(path)}")

  def withenv(variables)
    before = variables.to_h { |name, _| [name.to_s, ENV.fetch(name.to_s, nil)] }
    variables.each { |name, value| ENV[name.to_s] = value }
    yield
  ensure
    ENV.update(before) if before
  end

  def which(program)
    places = ENV.fetch('PATH', '').split(':').map { |folder| File.expand_path(program, folder) }
    places.find { |place| File.file?(place) && File.executable?(place) }
  end

  module Package
    extend Muster::Partial

    module_function

    def versioncmp(first, second, ignore_zeroes = false)
      first, second = [first, second].map { |each| each.sub(/\A([^-]*?)[.0]+(?=-|\z)/, '\1') } if ignore_zeroes
      ours, theirs = [first, second].map { |each| each.scan(/[-.]|\d+|[^-.\d]+/) }
      pair = ours.zip(theirs).find { |one, other| other && one != other } or return first <=> second
      ranks = pair.map { |part| %w[- .].index(part) || 2 }
      return ranks[0] <=> ranks[1] if ranks.min < 2

      pair.all?(/\A[1-9]\d*\z/) ? pair[0].to_i <=> pair[1].to_i : pair[0].upcase <=> pair[1].upcase
    end
  end

  module Platform
    extend Muster::Partial

    def self.windows? = false

    def self.solaris? = false

    def self.jruby? = false

    def self.fips_enabled? = false
  end

  module Json
    extend Muster::Partial

    class ParseError < StandardError; end

    def self.load(text, options = {})
      JSON.parse(text.respond_to?(:read) ? text.read : text, symbolize_names: options[:symbolize_keys])
    rescue JSON::ParserError => e
      raise ParseError, e.message
    end

    def self.dump(value, options = {}) = options[:pretty] ? JSON.pretty_generate(value) : value.to_json
  end

  # What `fail` means in a scope or a resource type.
  module Errors
    def fail(*words)
      type = words.first.is_a?(Class) ? words.shift : Puppet::Error
      raise type, words.grep_v(Exception).join(' ')
    end

    def devfail(text) = raise(Puppet::DevError, text)
  end

  Logging = Muster::Logging

  # Puppet's levels of logging.
  class Log
    extend Muster::Partial

    def self.level = Puppet[:log_level].to_sym

    def self.sendlevel?(wanted) = !%i[debug info].include?(wanted)
  end

  module Warnings
    extend Muster::Partial

    module_function

    def warnonce(text) = Logging.say('warning', text, text)

    def notice_once(text) = Logging.say('notice', text, text)

    def debug_once(_text) = nil
  end

  module Profiler
    extend Muster::Partial

    def self.profile(*) = yield
  end

  # PuppetDB's termini, whose queries the compiler answers.
  module Puppetdb
    extend Muster::Partial

    def self.query_puppetdb(query) = Muster::Frame.current.run('query', query)
  end

  # Resource types include these for methods that only an agent calls.
  %i[Backups Diff POSIX SELinux].each do |name|
    const_set(name, Module.new.extend(Muster::Partial))
  end
end
