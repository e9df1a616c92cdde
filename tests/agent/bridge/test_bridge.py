"""Ruby types and providers, through the real Puppet library."""

import json

import pytest

from tests.support.machine import failures, statuses

TYPE = """
Puppet::Type.newtype(:note) do
  ensurable
  newparam(:name, namevar: true)
  newproperty(:text) do
    validate { |value| raise ArgumentError, 'text must not shout' if value.end_with?('!') }
    munge(&:downcase)
  end
  autorequire(:file) { catalog.resources.select { |each| each.type == :file }.map(&:title) }

  def refresh
    provider.record('refresh')
  end
end
"""
PROVIDER = """
Puppet::Type.type(:note).provide(:folder) do
  confine osfamily: :debian
  mk_resource_methods

  def self.instances
    Dir['@ROOT@/notes/*'].sort.map { |path| new(name: File.basename(path), ensure: :present, text: File.read(path)) }
  end

  def self.prefetch(resources)
    instances.each { |found| resources[found.name]&.provider = found }
  end

  def exists?
    puts 'noise'
    exit!(3) if resource[:name] == 'crash'
    nil.missing if resource[:name] == 'bug'
    @property_hash[:ensure] == :present
  end

  def create
    @property_hash = { ensure: :present, text: resource[:text] }
  end

  def destroy
    @property_hash[:ensure] = :absent
  end

  def flush
    path = "@ROOT@/notes/#{resource[:name]}"
    exists? ? File.write(path, text) : File.delete(path)
    record('flush')
  end

  def record(action)
    File.write('@ROOT@/log', "#{action} #{resource[:name]}\\n", mode: 'a')
  end
end
"""
SERVICE = """
Puppet::Type.type(:service).provide(:marker, parent: :base) do
  commands marker: 'marker'

  def status
    File.exist?('@ROOT@/started') ? :running : :stopped
  end

  def start
    marker('start')
  end

  def restart
    marker('restart')
  end
end
"""


@pytest.fixture(autouse=True)
def module(machine):
    machine.lend("ruby")
    machine.write("code/modules/notes/lib/puppet/type/note.rb", TYPE)
    machine.write("code/modules/notes/lib/puppet/provider/note/folder.rb", PROVIDER)
    machine.write("code/modules/notes/lib/puppet/provider/service/marker.rb", SERVICE)


def test_a_type_is_ordered_changed_refreshed_and_purged_by_our_engine(machine):
    machine.write("notes/stray", "x")
    machine.write("notes/changed", "old")
    code = """
      note { 'new': text => 'Hello', subscribe => File['@ROOT@/notes/changed'] }
      note { 'changed': text => Sensitive('hush') }
      resources { 'note': purge => true }
      file { '@ROOT@/notes/changed': mode => '0600' }"""
    assert set(statuses(machine.apply(code, noop=True)).values()) == {"pending"}
    assert not (machine.root / "log").exists()
    report = machine.converge(code)
    assert report["resources"][0]["type"] == "file"
    assert sorted(machine.read("log").splitlines()) == ["flush changed", "flush new", "flush stray", "refresh new"]
    assert {path.name: path.read_text() for path in (machine.root / "notes").iterdir()} == {
        "new": "hello",
        "changed": "hush",
    }
    assert "hush" not in json.dumps(report)


def test_a_wrong_parameter_stops_the_run(machine):
    report = machine.apply("file { '@ROOT@/first': ensure => file } note { 'a': text => 'Hey!' }")
    assert "text must not shout" in report["error"]
    assert not (machine.root / "first").exists()


def test_a_provider_that_raises_or_dies_fails_its_own_resource(machine):
    (machine.root / "notes").mkdir()
    report = machine.apply("note { ['bug', 'crash', 'fine']: text => 'x' }")
    assert statuses(report) == {"bug": "failed", "crash": "failed", "fine": "changed"}
    assert "folder.rb:17" in failures(report)["bug"]
    assert "exited with status 3" in failures(report)["crash"]


def test_a_modules_provider_serves_a_native_type_once_its_command_is_installed(machine):
    machine.stand_in("later", "touch started")
    report = machine.apply("""
      notify { 'changed': } ~> service { 'a': ensure => running, provider => marker }
      file { '@ROOT@/bin/marker': ensure => link, target => '@ROOT@/bin/later' }""")
    assert statuses(report)["a"] == "changed"
    assert machine.calls() == ["later start"]


def test_without_the_library_only_ruby_resources_fail(machine):
    (machine.bin / "ruby").unlink()
    machine.write("hide.rb", "$LOAD_PATH.reject! { |path| File.exist?(File.join(path, 'puppet.rb')) }")
    machine.stand_in("ruby", 'exec ruby -r./hide.rb "$@"')
    report = machine.apply("note { ['a', 'b']: text => 'x' } host { 'c': ip => '::1', target => '@ROOT@/hosts' }")
    assert statuses(report) == {"a": "failed", "b": "failed", "c": "changed"}
    assert "install the package puppet-agent" in failures(report)["a"]
    assert len(machine.calls()) == 1


def test_a_native_type_never_starts_ruby(machine):
    (machine.bin / "ruby").unlink()
    machine.stand_in("ruby")
    machine.converge("host { 'a': ip => '::1', target => '@ROOT@/hosts', provider => parsed }")
    assert machine.calls() == []


LINES = """
Puppet::Type.newtype(:line) do
  ensurable
  newparam(:name, namevar: true)
end
Puppet::Type.type(:line).provide(:base) do
  def lines
    @lines ||= File.readlines(self.class.path, chomp: true)
  end

  def self.instances
    File.readlines(path, chomp: true).map { |line| new(name: line) }
  end

  def exists?
    lines.include?(resource[:name])
  end

  def create
    File.write(self.class.path, (lines + [resource[:name], '']).join("\\n"))
  end

  def destroy
    File.write(self.class.path, (lines - [resource[:name]] + ['']).join("\\n"))
  end
end
"""
INHERITOR = """
Puppet::Type.type(:entry).provide(:child, parent: Puppet::Type.type(:line).provider(:base)) do
  def self.path
    '@ROOT@/entries'
  end
end
"""
COLLECTOR = """
Puppet::Type.newtype(:collector) do
  newparam(:name, namevar: true)

  def generate
    [Puppet::Type.type(:file).new(path: "#{name}.made", ensure: :file)]
  end

  def eval_generate
    text = catalog.resources.select { |each| each.type == :notify }.map(&:title).join(' ')
    [name, "#{name}.made"].map { |path| catalog.resource("File[#{path}]").tap { |file| file[:content] = text } }
  end
end
"""


def test_an_inherited_provider_that_keeps_its_file_loses_nothing_in_a_purge(machine):
    machine.write("code/modules/lines/lib/puppet/type/line.rb", LINES)
    machine.write(
        "code/modules/notes/lib/puppet/type/entry.rb",
        "Puppet::Type.newtype(:entry) { ensurable; newparam(:name, namevar: true) }",
    )
    machine.write("code/modules/notes/lib/puppet/provider/entry/child.rb", INHERITOR)
    machine.write("entries", "stray\nkept\n")
    machine.apply("entry { ['kept', 'new']: ensure => present } resources { 'entry': purge => true }")
    assert machine.read("entries") == "kept\nnew\n"


def test_a_type_may_set_the_content_of_a_native_file(machine):
    machine.write("code/modules/notes/lib/puppet/type/collector.rb", COLLECTOR)
    machine.apply("notify { ['a', 'b']: } collector { '@ROOT@/out': } -> file { '@ROOT@/out': content => 'later' }")
    assert (machine.read("out"), machine.read("out.made")) == ("a b", "a b")
