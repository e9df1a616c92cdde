# frozen_string_literal: true

# Puppet's wrappers of files and programs. They go through Ruby's own, where each read is noticed.
module Puppet::FileSystem
  extend Muster::Partial

  class << self
    %i[exist? file? directory? readable? executable? symlink? size binread].each do |name|
      define_method(name) { |path| File.public_send(name, path) }
    end

    def read(path, options = {}) = File.read(path, **options)

    def read_preserve_line_endings(path) = File.read(path)

    def expand_path(...) = File.expand_path(...)

    def open(path, mode, options, &block) = File.open(path, options, *mode, &block)

    def each_line(path, &block) = File.foreach(path, &block)

    def pathname(path) = Pathname.new(path)

    def basename_string(path) = File.basename(path)

    def dir_string(path) = File.dirname(path)

    def basename(path) = pathname(basename_string(path))

    def dir(path) = pathname(dir_string(path))

    def dir_exist?(path) = directory?(dir_string(path))

    def children(path) = Dir.children(path).map { |name| pathname(path) + name }

    def mkpath(path) = FileUtils.mkdir_p(path)

    def dir_mkpath(path) = mkpath(dir_string(path))
  end
end

module Puppet::Util
  module Execution
    extend Muster::Partial

    # What a program printed, with its exit status.
    class ProcessOutput < String
      attr_accessor :exitstatus
    end

    def self.execute(command, options = { failonfail: true, combine: true })
      unknown = options.keys - %i[failonfail combine custom_environment cwd stdinfile override_locale sensitive]
      raise Muster::Failure::Unsupported, "option #{unknown.first} of #{self}.execute" unless unknown.empty?

      variables = options.fetch(:override_locale, true) ? { 'LANG' => 'C', 'LC_ALL' => 'C' } : {}
      variables.update(options.fetch(:custom_environment, {}).to_h { |name, value| [name.to_s, value&.to_s] })
      streams = { in: options[:stdinfile] || File::NULL, err: options[:combine] ? %i[child out] : File::NULL,
                  chdir: options[:cwd] || '/' }
      words = command.is_a?(Array) ? command.flatten.map(&:to_s) : command
      output = ProcessOutput.new(IO.popen(variables, words, **streams, &:read))
      output.exitstatus = $?.exitstatus
      return output if $?.success? || !options[:failonfail]

      shown = options[:sensitive] ? 'A command' : Array(words).join(' ')
      raise Puppet::ExecutionFailure, "#{shown} ended with status #{output.exitstatus}: #{output.strip}"
    rescue SystemCallError => e
      raise Puppet::ExecutionFailure, e.message
    end

    def self.execpipe(command, failonfail = true)
      output = execute(Array(command).join(' '), failonfail: failonfail, combine: true)
      yield StringIO.new(output)
    end
  end

  module Yaml
    extend Muster::Partial

    class YamlLoadError < Puppet::Error; end

    def self.safe_load(text, classes = [], filename = nil)
      YAML.safe_load(text, permitted_classes: classes, aliases: true, filename: filename) || false
    rescue Psych::Exception => e
      raise YamlLoadError, e.message
    end

    def self.safe_load_file(path, classes = []) = safe_load(File.read(path, encoding: 'bom|utf-8'), classes, path)
  end

  module Checksums
    extend Muster::Partial

    module_function

    def known_checksum_types = %i[sha256 sha256lite md5 md5lite sha1 sha1lite sha512 sha384 sha224 mtime ctime none]

    %i[md5 sha1 sha256 sha384 sha512].each do |name|
      define_method(name) do |text|
        Digest.const_get(name.upcase).hexdigest(text)
      end
    end
  end
end
