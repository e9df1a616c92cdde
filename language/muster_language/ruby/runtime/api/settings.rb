# frozen_string_literal: true

module Muster
  # Puppet.settings. Ruby may change one for its own use, but must put it back before the compiler runs again.
  class Settings
    extend Partial

    SYMBOLS = %i[strict node_terminus data_binding_terminus catalog_terminus default_file_terminus
                 certificate_revocation storeconfigs_backend].freeze

    # The settings that one request has changed.
    class Changed < Hash
      def write_back
        each_key { |name| Patches.refuse("Puppet[:#{name}], unless it is put back within the call") }
      end

      def close = nil
    end

    # Each use makes another, so nothing can be kept on one.
    def initialize = freeze

    def [](name)
      changed = Frame.current.settings
      changed&.key?(name.to_sym) ? changed[name.to_sym] : compilers(name)
    end

    def []=(name, value)
      frame = Frame.current
      changed = frame.settings ||= Changed.new.tap { |each| frame.watched << each }
      value = typed(name, value)
      value == compilers(name) ? changed.delete(name.to_sym) : changed[name.to_sym] = value
    end

    def value(name, _environment = nil) = self[name]

    def include?(name) = Channel.ask('is_setting', name.to_s)
    alias valid? include?

    def set_by_cli?(_name) = false

    private

    def compilers(name) = typed(name, Channel.ask('setting', name.to_s))

    def typed(name, value) = SYMBOLS.include?(name.to_sym) && value.is_a?(String) ? value.to_sym : value
  end
end

module Puppet::Settings
  extend Muster::Partial

  # An environment.conf. Only that of the environment being compiled can be read.
  class EnvironmentConf
    extend Muster::Partial

    def self.load_from(folder, _basemodulepath)
      return new if File.basename(folder) == Puppet[:environment]

      raise Muster::Failure::Unsupported, "#{self}.load_from for another environment"
    end

    def modulepath = Puppet[:modulepath]

    def manifest = Puppet::Node::Environment.__one.manifest
  end
end
