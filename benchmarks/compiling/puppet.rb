# frozen_string_literal: true

# Times Puppet's own compiler in one warm process. For each line of input, a node's name and facts as JSON, it prints
# the CPU seconds from the facts to the catalog's JSON, with those of any programs that the code ran.
#
#     ruby puppet.rb SCRATCH --environmentpath DIR [PUPPET'S OTHER SETTINGS]

require 'json'
require 'puppet'

replies = $stdout.dup.tap { |io| io.sync = true }
$stdout.reopen($stderr)
scratch = ARGV.shift
Puppet.initialize_settings([*%w[conf code var run log].map { |kind| "--#{kind}dir=#{scratch}" }, *ARGV])
Puppet[:environment_timeout] = 'unlimited'
Puppet[:log_level] = 'crit'
# The script that names a version of the code is no part of compiling, and may need the repo's history.
Puppet::Node::Environment.define_method(:config_version) { nil }

# Types and providers ask Facter about this machine, and some of its facts come from cloud metadata addresses.
OWN_FACTS = {
  'kernel' => 'Linux', 'osfamily' => 'Debian', 'operatingsystem' => 'Debian', 'operatingsystemmajrelease' => '12',
  'os' => { 'name' => 'Debian', 'family' => 'Debian', 'release' => { 'major' => '12', 'full' => '12.5' } }
}.freeze
Facter.define_singleton_method(:value) { |name| OWN_FACTS.dig(*name.to_s.split('.')) }
%i[[] fact].each { |method| Facter.define_singleton_method(method) { |_name| nil } }
Facter.define_singleton_method(:to_hash) { OWN_FACTS }

def cpu_seconds = Process.times.to_a.sum

def catalog_json(name, facts, environment)
  trusted = Puppet::Context::TrustedInformation.new('remote', name, {})
  Puppet.override(trusted_information: trusted, current_environment: environment, rich_data: true) do
    node = Puppet::Node.new(name, environment: environment, facts: Puppet::Node::Facts.new(name, facts))
    node.fact_merge(node.facts)
    node.add_server_facts('serverversion' => Puppet.version)
    node.trusted_data = trusted.to_h
    Puppet::Parser::Compiler.compile(node).filter(&:virtual?).to_json
  end
end

folders = Puppet::Environments::Directories.new(Puppet[:environmentpath], Puppet[:basemodulepath].split(':'))
Puppet.override(environments: Puppet::Environments::Cached.new(folders)) do
  production = Puppet.lookup(:environments).get!(:production)
  $stdin.each_line do |line|
    started = cpu_seconds
    catalog_json(*JSON.parse(line), production)
    replies.puts JSON.generate(seconds: cpu_seconds - started)
  rescue StandardError => e
    replies.puts JSON.generate(error: e.message.scrub)
  end
end
