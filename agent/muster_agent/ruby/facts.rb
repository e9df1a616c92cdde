# The child process that runs modules' Ruby facts. facts/custom.py describes what it is told and what it prints.
require_relative 'channel'
require_relative 'facter_api/facter'
require_relative 'facter_api/puppet'
require_relative 'puppet_library'

lambda do
  channel = Muster::Channel.new
  request = channel.receive
  $LOAD_PATH.concat(request['libraries'])

  weights = request['external'].to_h { |name| [name, Facter::EXTERNAL_WEIGHT] }
  request['forced'].each { |name| weights[name] = Facter::FORCED_WEIGHT }
  request['known'].each { |name, value| Facter.know(name, value, weights.fetch(name, 0)) }
  request['settled'].each { |name, value| Facter.define_fact(name).settle(value) }

  Facter.guard = lambda do |piece, &work|
    next if request['skipped'].include?(piece)

    channel.tell('begin', piece)
    begin
      work.call
    rescue StandardError, ScriptError, SystemExit, SystemStackError => e
      place = e.backtrace.to_a.find { |frame| frame.start_with?(*request['libraries']) }.to_s[/\A.*?:\d+/]
      cause = [place, e.message.lines.first&.chomp].compact.join(': ')
      channel.tell('problem', "The fact #{piece} is left out: #{cause}")
      nil
    ensure
      channel.tell('end')
    end
  end

  if request['files'].any? { |file| File.readable?(file) && !Muster::PuppetForFacts.enough_for?(File.read(file)) }
    begin
      Muster.load_puppet(request['settings'])
    rescue LoadError
      channel.tell('problem', "Some of the modules' facts use the Puppet library, which is not installed")
    end
  end
  Muster::PuppetForFacts.install(request['settings'], request['providers']) unless defined?(Puppet)

  request['files'].each { |file| Facter.guard.call("file #{file}") { load(file) } }
  until (waiting = Facter.facts.values.select(&:custom?)).empty?
    waiting.each do |fact|
      value = fact.value
      fact.settle(value)
      channel.tell('fact', fact.name, value)
    end
  end
  channel.tell('done')
end.call
