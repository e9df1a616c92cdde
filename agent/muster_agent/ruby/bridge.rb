# The child process that runs modules' types and providers. bridge/library.py describes what it is told.
require_relative 'channel'
require_relative 'puppet_library'

module Muster
  LOG_LEVELS = { debug: 'debug', info: 'info', notice: 'notice', warning: 'warning' }.freeze

  # Gives nil if the Puppet library is not installed.
  def self.start_bridge(channel, settings, modulepath, facts)
    facts.each { |name, value| Facter.know(name, value) }
    begin
      load_puppet(settings)
    rescue LoadError => e
      e.path == 'puppet' ? return : raise
    end
    Puppet::Util::Log.newdesttype(:muster) do
      define_method(:handle) { |line| channel.tell('log', LOG_LEVELS.fetch(line.level, 'err'), line.message) }
    end
    Puppet::Util::Log.newdestination(:muster)

    environment = Puppet::Node::Environment.create(:production, modulepath.select { |path| File.directory?(path) })
    $LOAD_PATH.concat(environment.modules.map { |found| File.join(found.path, 'lib') })
    environments = Puppet::Environments::Static.new(environment)
    Puppet.push_context(Puppet.base_context(Puppet.settings))
    Puppet.push_context(environments: environments, current_environment: environment)
    Puppet.push_context(loaders: Puppet::Pops::Loaders.new(environment, true))
    require_relative 'bridge/operations'
    Operations.new(Catalog.new(channel, environment))
  end

  def self.serve_bridge(channel)
    operations = nil
    while (request = channel.receive)
      begin
        name, *arguments = request
        operations = start_bridge(channel, *arguments) if name == 'start'
        channel.tell('answer', name == 'start' ? !operations.nil? : operations.public_send(name, *arguments))
      rescue StandardError, ScriptError, SystemExit, SystemStackError => e
        channel.tell('error', explain(e))
      end
    end
  end

  # A fault in a module's code says where it arose. NameError's later lines may show a resource's values.
  def self.explain(error)
    return error.message unless error.is_a?(NameError) || error.is_a?(TypeError) || error.is_a?(ScriptError)

    place = error.backtrace.to_a.find { |frame| frame.match?(%r{/lib/puppet(_x)?/}) }.to_s[/\A.*?:\d+/]
    [place, error.message.lines.first.to_s.sub(/ for #<.*/, '').chomp].compact.join(': ')
  end
end

Muster.serve_bridge(Muster::Channel.new)
