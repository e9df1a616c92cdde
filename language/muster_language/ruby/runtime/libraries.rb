# frozen_string_literal: true

module Muster
  # Ruby's own libraries and gems. Modules count on those that Puppet has loaded, so they load at first use.
  module Libraries
    CONSTANTS = {
      'base64' => %i[Base64], 'benchmark' => %i[Benchmark], 'cgi' => %i[CGI], 'date' => %i[Date DateTime],
      'concurrent' => %i[Concurrent],
      'delegate' => %i[Delegator SimpleDelegator], 'digest' => %i[Digest], 'erb' => %i[ERB], 'etc' => %i[Etc],
      'fileutils' => %i[FileUtils], 'find' => %i[Find], 'forwardable' => %i[Forwardable], 'ipaddr' => %i[IPAddr],
      'logger' => %i[Logger], 'monitor' => %i[Monitor], 'net/http' => %i[Net], 'openssl' => %i[OpenSSL],
      'ostruct' => %i[OpenStruct], 'pathname' => %i[Pathname], 'psych' => %i[Psych], 'rbconfig' => %i[RbConfig],
      'resolv' => %i[Resolv], 'rubygems' => %i[Gem], 'securerandom' => %i[SecureRandom], 'set' => %i[Set],
      'shellwords' => %i[Shellwords], 'singleton' => %i[Singleton],
      'socket' => %i[Socket Addrinfo TCPSocket UDPSocket IPSocket SocketError],
      'stringio' => %i[StringIO], 'strscan' => %i[StringScanner], 'tempfile' => %i[Tempfile],
      'timeout' => %i[Timeout], 'uri' => %i[URI], 'yaml' => %i[YAML], 'zlib' => %i[Zlib]
    }.freeze
    METHODS = [
      ['yaml', Object, %i[to_yaml]], ['set', Enumerable, %i[to_set]], ['uri', Kernel, %i[URI]],
      ['pathname', Kernel, %i[Pathname]], ['shellwords', String, %i[shellescape shellsplit]],
      ['shellwords', Array, %i[shelljoin]], ['date', Time, %i[to_date to_datetime]],
      ['time', Time, %i[iso8601 xmlschema rfc2822 httpdate]], ['tmpdir', Dir.singleton_class, %i[tmpdir mktmpdir]],
      ['time', Time.singleton_class, %i[parse strptime iso8601 xmlschema rfc2822 httpdate]]
    ].freeze

    NATIVE_ADDITION = %r{/(?:(?:gems|extensions|vendor_ruby|site_ruby)/.*|fiddle|[gs]?dbm|readline)\.(?:so|bundle)\z}

    @depth = 0
    @native = []

    class << self
      # What a library does while it loads is not the doing of any module.
      def loading? = @depth.positive?

      def quietly
        @depth += 1
        yield
      ensure
        @depth -= 1
      end

      def load(feature, &original)
        known = $LOADED_FEATURES.size
        fresh = quietly(&original)
        return fresh if loading?

        if fresh
          quietly { Outside.watch_libraries }
          $LOADED_FEATURES.drop(known).any?(NATIVE_ADDITION) ? @native << feature : offer_to_parent(feature)
        end
        if @native.include?(feature)
          Outside.depends("it uses the native library #{feature}, whose reads cannot be seen")
        end
        fresh
      end

      # Puppet has loaded all of these, so a module that requires one file of a library has the rest too.
      def load_part(feature, &original)
        whole = feature[%r{\A([^/]+)/}, 1]
        require(whole) if CONSTANTS.key?(whole)
        load(feature, &original)
      end

      def load_gem(feature, &original)
        require 'rubygems'
        load(feature, &original)
      end

      def in_gem?(path)
        path.match?(%r{/(?:gems|extensions)/}) && !Object.autoload?(:Gem) && path.start_with?(*Gem.path)
      end

      def offer
        CONSTANTS.each do |feature, names|
          names.each { |name| Object.autoload(name, feature) unless Object.const_defined?(name) }
        end
        METHODS.each { |feature, owner, names| names.each { |name| stand_in(feature, owner, name) } }
      end

      private

      def offer_to_parent(feature)
        Forks.offer('library', feature) unless feature.start_with?('/', '.')
      end

      def stand_in(feature, owner, name)
        return if owner.method_defined?(name) || owner.private_method_defined?(name)

        owner.define_method(name) do |*arguments, &block|
          require feature
          __send__(name, *arguments, &block)
        end
        owner.send(:ruby2_keywords, name)
      end
    end
  end
end
