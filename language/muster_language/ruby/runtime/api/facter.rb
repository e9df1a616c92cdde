# frozen_string_literal: true

# In a compile, Facter tells of the machine that compiles, not of the node. We know a few of those facts.
module Facter
  extend Muster::Partial

  SYSTEMS = {
    'debian' => %w[Debian Debian], 'ubuntu' => %w[Ubuntu Debian], 'rhel' => %w[RedHat RedHat],
    'centos' => %w[CentOS RedHat], 'rocky' => %w[Rocky RedHat], 'almalinux' => %w[AlmaLinux RedHat],
    'fedora' => %w[Fedora RedHat], 'ol' => %w[OracleLinux RedHat], 'amzn' => %w[Amazon RedHat],
    'sles' => %w[SLES Suse], 'arch' => %w[Archlinux Archlinux]
  }.freeze
  FACTS = {
    'kernel' => -> { Etc.uname[:sysname] },
    'kernelrelease' => -> { Etc.uname[:release] },
    'kernelmajversion' => -> { Etc.uname[:release][/\A\d+(\.\d+)?/] },
    'kernelversion' => -> { Etc.uname[:release][/\A\d+(\.\d+){0,2}/] },
    'hardwaremodel' => -> { Etc.uname[:machine] },
    'hostname' => -> { Etc.uname[:nodename][/[^.]*/] },
    'fqdn' => -> { fqdn },
    'domain' => -> { fqdn[/\.(.*)/, 1] },
    'networking' => -> { networking },
    'networking.hostname' => -> { FACTS['hostname'].call },
    'networking.fqdn' => -> { fqdn },
    'networking.domain' => -> { FACTS['domain'].call },
    'os' => -> { os },
    'os.name' => -> { os['name'] },
    'os.family' => -> { os['family'] },
    'os.release.major' => -> { os['release']['major'] },
    'os.distro.release.major' => -> { os['release']['major'] },
    'osfamily' => -> { os['family'] },
    'operatingsystem' => -> { os['name'] },
    'operatingsystemmajrelease' => -> { os['release']['major'] },
    'puppetversion' => -> { Puppet.version },
    'rubyversion' => -> { RUBY_VERSION }
  }.freeze

  Fact = Struct.new(:name, :value)

  module Core
    extend Muster::Partial

    module Execution
      extend Muster::Partial

      class ExecutionFailure < StandardError; end

      def self.which(program) = Puppet::Util.which(program)

      def self.execute(command, options = {})
        return Puppet::Util::Execution.execute(command, {}).strip if which(command[/\S+/])

        options.fetch(:on_fail) { raise ExecutionFailure, "#{command} is not found" }
      end

      def self.exec(command) = execute(command, on_fail: nil)
    end
  end

  class << self
    def value(name)
      fact = FACTS.fetch(name.to_s) do
        raise Muster::Failure::Unsupported,
              "Facter.value(#{name.inspect}), a fact of the machine that compiles; a node's are in scope['facts']"
      end
      # Types consult these as they load, for the agent's sake. They are as fixed as the version of Ruby.
      Muster::Outside.noticed(Muster::Outside::MACHINE) unless Muster::Code.loading_a_type?
      Muster::Libraries.quietly(&fact).then { |found| found.is_a?(String) ? Muster::Wire.readable(found) : found }
    end

    def [](name) = Fact.new(name, value(name))
    alias fact []

    private

    # Its other entries fail by name.
    def networking
      names = %w[hostname fqdn domain].to_h { |name| [name, value(name)] }
      Hash.new { |_, name| value("networking.#{name}") }.update(names)
    end

    def fqdn
      name = Etc.uname[:nodename]
      name.include?('.') ? name : Addrinfo.getaddrinfo(name, nil, nil, nil, nil, Socket::AI_CANONNAME).first.canonname
    rescue SocketError
      name
    end

    def os
      lines = File.exist?('/etc/os-release') ? File.read('/etc/os-release') : ''
      release = lines.scan(/^(\w+)="?(.*?)"?$/).to_h
      name, family = SYSTEMS.fetch(release['ID']) { [release.fetch('ID', Etc.uname[:sysname]).capitalize] * 2 }
      version = release.fetch('VERSION_ID', '')
      major = name == 'Ubuntu' ? version : version[/[^.]*/]
      { 'name' => name, 'family' => family, 'release' => { 'full' => version, 'major' => major } }
    end
  end
end
