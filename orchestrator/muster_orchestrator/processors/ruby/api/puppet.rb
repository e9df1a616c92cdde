# frozen_string_literal: true

# The part of Puppet's library that report processors use, beside the report: settings, logging, files and loading.

# Puppet has these loaded, and processors count on that.
%w[erb etc fileutils json open3 pathname set socket tempfile time timeout uri yaml].each { |name| require name }

module Puppet
  LOG_LEVELS = %i[debug info notice warning err alert emerg crit].freeze

  class Error < RuntimeError; end
  class ParseError < Error; end
  class DevError < Error; end
  class ExecutionFailure < Error; end

  # As in puppet.conf, a value may name another setting with a dollar sign.
  class Settings
    def initialize(values)
      @values = values.transform_keys(&:to_sym)
    end

    def [](name)
      value = @values[name.to_sym]
      return value unless value.is_a?(String)
      return value == 'true' if %w[true false].include?(value)

      value.gsub(/\$(\w+)/) { |whole| include?(Regexp.last_match(1)) ? self[Regexp.last_match(1)] : whole }
    end

    def []=(name, value)
      @values[name.to_sym] = value
    end

    def value(name, _environment = nil) = self[name]

    def include?(name) = @values.key?(name.to_sym)

    # Puppet makes a section's folders here. The operator makes those that a processor needs.
    def use(*) = nil
  end

  class << self
    attr_reader :version, :settings, :libdirs

    def start(version, settings, libdirs)
      @version = version
      @settings = Settings.new(settings)
      @libdirs = libdirs
      $LOAD_PATH.concat(libdirs)
    end

    def [](name) = settings[name]

    def []=(name, value)
      settings[name] = value
    end

    LOG_LEVELS.each do |level|
      define_method(level) { |message = nil, &block| Muster::Journal.add(level, message || block&.call) }
    end

    def debug(message = nil)
      Muster::Journal.add(:debug, message || yield) if self[:log_level] == 'debug'
    end

    def log_exception(error, message = :default, **) = err(message.is_a?(String) ? message : error.message)

    def deprecation_warning(message, _key = nil) = warning(message)

    def warn_once(_kind, _key, message, *) = warning(message)
  end

  module Reports
    # What the block of `register_report` may call, beside defining methods.
    module Description
      attr_accessor :doc, :useyaml

      def desc(text) = self.doc = text
    end

    @registered = {}

    def self.register_report(name, _options = {}, &block)
      processor = Module.new.extend(Description)
      processor.module_eval(&block)
      processor.define_method(:report_name) { name.to_sym }
      @registered[name.to_sym] = processor
    end

    def self.report(name) = @registered[name.to_sym]
  end

  module FileSystem
    class << self
      %i[exist? file? directory? readable? writable? executable? symlink? size binread unlink expand_path].each do |name|
        define_method(name) { |*arguments| File.public_send(name, *arguments) }
      end

      def read(path, options = {}) = File.read(path, **options)

      def mkpath(path) = FileUtils.mkdir_p(path)

      def dir_mkpath(path) = mkpath(File.dirname(path))

      def open(path, mode, options, &block) = File.open(path, options, mode || 0o666, &block)

      # Readers see the old content or the new, never a part.
      def replace_file(path, mode = nil)
        Tempfile.create('.draft', File.dirname(path)) do |draft|
          yield draft
          draft.chmod(mode || 0o640)
          draft.close
          File.rename(draft.path, path)
        end
      end
    end
  end

  module Util
    def self.replace_file(path, mode, &block) = FileSystem.replace_file(path, mode, &block)

    module Yaml
      def self.safe_load(text, classes = [], _file = nil) = YAML.safe_load(text, permitted_classes: classes, aliases: true)

      def self.safe_load_file(path, classes = []) = safe_load(File.read(path, mode: 'r:bom|utf-8'), classes)
    end

    module Json
      def self.load(text, options = {}) = JSON.parse(text, options)

      def self.dump(value, options = {}) = options[:pretty] ? JSON.pretty_generate(value) : JSON.generate(value)
    end

    module Execution
      # The output of a program, with its exit status.
      class ProcessOutput < String
        attr_accessor :exitstatus
      end

      def self.execute(command, options = { failonfail: true, combine: true })
        unknown = options.keys - %i[failonfail combine]
        raise ArgumentError, "muster's Execution.execute has no option #{unknown.first}" if unknown.any?

        text, status = Open3.public_send(options[:combine] ? :capture2e : :capture2, *command)
        if options[:failonfail] && !status.success?
          raise ExecutionFailure, "#{Array(command).first} ended with status #{status.exitstatus}: #{text}"
        end

        ProcessOutput.new(text).tap { |output| output.exitstatus = status.exitstatus }
      end
    end
  end
end

# Processors ask it for the server's name.
module Facter
  def self.value(name)
    case name.to_s
    when 'fqdn', 'networking.fqdn' then Puppet[:certname]
    when 'hostname', 'networking.hostname' then Puppet[:certname].split('.').first
    else raise Puppet::Error, "A report processor can't ask Facter for #{name}, but only for fqdn and hostname"
    end
  end
end

# Ruby 3.2 dropped these names, and Puppet 8 keeps them.
[File, Dir].each { |kind| kind.singleton_class.alias_method(:exists?, :exist?) }

# On Object, so that they stay in front of what RubyGems puts in Kernel.
class Object
  private

  def _(text) = text

  # Puppet's own library is never loaded, even where it is installed. What our API lacks fails by name when it is used.
  def require(feature)
    name = File.path(feature).delete_suffix('.rb')
    return super unless name.match?(%r{\A(puppet|puppet_x|facter)(/|\z)})

    path = Puppet.libdirs.map { |folder| "#{folder}/#{name}.rb" }.find { |each| File.exist?(each) }
    path ? super(path) : false
  end
end
