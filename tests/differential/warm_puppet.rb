# Loads Puppet once, then forks for each line of JSON that it reads, and applies that catalog in that root.
require 'json'
require 'puppet'

Puppet.initialize_settings(%w[--vardir /var/cache/puppet --no-report --color false])
Puppet.settings.use(:main)
environment = Puppet::Node::Environment.create(:production, ARGV)
$LOAD_PATH.concat(environment.modules.map { |found| File.join(found.path, 'lib') })
Puppet.push_context(Puppet.base_context(Puppet.settings))
Puppet.push_context(environments: Puppet::Environments::Static.new(environment), current_environment: environment)
Puppet.push_context(loaders: Puppet::Pops::Loaders.new(environment, true))
Puppet[:default_file_terminus] = :file_server

def apply(document)
  report = Puppet::Transaction::Report.new
  Puppet::Util::Log.newdestination(report)
  begin
    catalog = Puppet::Resource::Catalog.from_data_hash(document).to_ral
    catalog.finalize
    catalog.apply(report: report)
    report.finalize_report
    status = report.exit_status | (report.resources_failed_to_generate ? 4 : 0)
  rescue StandardError => e
    return [1, [e.message]]
  ensure
    Puppet::Util::Log.close(report)
  end
  [status, report.logs.select { |line| %i[err warning].include?(line.level) }.map { |line| line.message.scrub }]
end

# What loads here need not load again in each fork.
types = JSON.parse($stdin.gets)
types.each { |name| Puppet::Type.type(name)&.defaultprovider }
%w[os kernel osfamily operatingsystem operatingsystemmajrelease].each { |name| Facter.value(name) }
apply('resources' => [{ 'type' => 'File', 'title' => '/srv', 'parameters' => { 'recurse' => true } },
                      { 'type' => 'Exec', 'title' => '/bin/true' }])
GC.start
GC.disable

$stdout.sync = true
while (line = $stdin.gets)
  root, document, noop = JSON.parse(line)
  Process.wait(fork do
    answers = $stdout.dup
    $stdout.reopen(File::NULL)
    $stderr.reopen(File::NULL)
    $stdin.reopen(File::NULL)
    Dir.chroot(root)
    Dir.chdir('/')
    Puppet[:noop] = true if noop
    answers.puts(JSON.generate(apply(document)))
    exit!(0)
  end)
  puts(JSON.generate([-1, []])) unless $?.success?
end
