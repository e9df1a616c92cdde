# Loads the Puppet library, with our Facter and with settings that keep it away from Puppet's own files.
require_relative 'facter_api/facter'

module Muster
  def self.load_puppet(settings)
    require 'puppet'
    vardir = settings.fetch('vardir')
    folders = %w[confdir codedir rundir logdir publicdir].flat_map { |name| ["--#{name}", "#{vardir}/puppet/#{name}"] }
    Puppet.initialize_settings(['--vardir', vardir, '--color', 'false', *folders])
    Puppet[:manage_internal_file_permissions] = false
    # A `puppet:` URL is looked for in the modules at hand, never on a Puppet server.
    Puppet[:default_file_terminus] = :file_server
    Puppet[:certname] = settings['certname'].downcase if settings['certname']
  end
end
