import pytest

from muster_language.code.node import Node
from muster_language.code.settings import Settings
from muster_model.reads import NAMES, ODD_NAMES

RENDER = "the result of modules/m/templates/t.erb"


@pytest.mark.parametrize(
    ("code", "facts"),
    [
        ("@facts['os']['release']['major']", {("os", "release", "major")}),
        ("scope['facts'].dig('os', 'name')", {("os", "name")}),
        ("@os['release'].keys", {("os", "release")}),
        ("@kernel == 'Linux' ? 1 : @uptime", {("kernel",)}),
        ("@absent", {("absent",), (ODD_NAMES,)}),
        ("scope.to_hash.key?('kernel')", {("kernel",)}),
        ("@facts.size", {()}),
    ],
)
def test_only_the_facts_that_are_used_are_read_also_when_remembered(site, code, facts):
    site.render("")
    others = site.reads.facts
    for _ in range(2):
        site.render(f"<%= {code} %>")
        assert site.reads.facts - others == facts


def test_a_function_that_is_given_the_facts_reads_only_its_path(site):
    site.function("dispatch(:f) { param 'Hash', :facts }\ndef f(facts) = facts['os']['name']")
    assert site.evaluate("m::f($facts)") == "Debian"
    assert ("os", "name") in site.reads.facts
    assert not {(), ("os",)} & site.reads.facts


def test_a_helper_counts_as_read_though_it_is_loaded_already(site):
    site.write("lib/puppet_x/m/outer.rb", "require_relative 'inner'")
    site.write("lib/puppet_x/m/inner.rb", "module Inner\n  WORD = 'one'\nend")
    for name in ("f", "g"):
        site.function(f"def {name} = Inner::WORD", name, before="require 'puppet_x/m/outer'\n")
    for call in ("m::f()", "m::g()", "m::g()"):
        assert site.evaluate(call) == "one"
        assert ("file", "modules/m/lib/puppet_x/m/inner.rb") in site.reads.files
    site.write("lib/puppet_x/m/inner.rb", "module Inner\n  WORD = 'two'\nend")
    assert site.evaluate("m::g()") == "two"


def test_a_new_file_shadows_a_loaded_helper(site):
    site.write("lib/word.rb", "WORD = 'm'")
    site.function("def f = WORD", before="require 'word'\n")
    assert site.evaluate("m::f()") == "m"
    site.files["modules/a/lib/word.rb"] = "WORD = 'a'"
    assert site.evaluate("m::f()") == "a"


@pytest.mark.parametrize("read", ["File.read(%s)", "File.open(%s, &:read)", "Pathname.new(%s).read"])
def test_a_file_of_the_code_is_read_from_the_current_snapshot(site, read):
    site.function("def f = " + read % "File.join(Puppet::Module.find('m').path, 'files/a')")
    for content in ("one", "two"):
        site.write("files/a", content)
        assert site.evaluate("m::f()") == content
        assert ("file", "modules/m/files/a") in site.reads.files
        assert not site.reads.uncacheable


def test_a_search_of_the_code_sees_a_new_file(site):
    site.function("def f = Dir.glob('modules/m/files/*').map { |path| File.basename(path) }")
    site.write("files/a", "")
    assert site.evaluate("m::f()") == ["a"]
    site.write("files/b", "")
    assert site.evaluate("m::f()") == ["a", "b"]


def test_a_search_does_not_find_the_folder_that_it_starts_from(site):
    site.function("def f = Dir.glob('') + Dir['**/'].grep_v(/\\w/)")
    assert site.evaluate("m::f()") == []


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("Dir.chdir('modules/m/files') { File.read('a') }", "text"),
        ("Dir.chdir('modules') { Dir.chdir('m/files') { Dir['*'] } + Dir['*'] } + Dir['mod*']", ["a", "m", "modules"]),
        ("[Dir.chdir('modules/m'), File.exist?('files/a')]", [0, True]),
        ("[(Dir.chdir('absent') rescue 1), File.exist?('modules/m/files/a')]", [1, True]),
        ("Dir.mktmpdir { |top| Dir.chdir(top) { Dir.mkdir('new') && Dir.exist?('new') } }", True),
    ],
)
def test_relative_paths_start_from_the_folder_that_ruby_entered(site, code, result):
    site.function(f"def f = {code}", before="require 'tmpdir'\n")
    site.write("files/a", "text")
    for _ in range(2):
        assert site.evaluate("m::f()") == result


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("Time.now", "reads the clock"),
        ("Time.new", "reads the clock"),
        ("Date.today", "reads the clock"),
        ("rand(9)", "uses random numbers"),
        ("[1, 2].shuffle", "uses random numbers"),
        ("SecureRandom.hex", "uses random numbers"),
        ("OpenSSL::Random.random_bytes(1).size", "uses random numbers"),
        ("Date.parse('10 March')", "reads the clock"),
        ("DateTime.strptime('12:00', '%H:%M')", "reads the clock"),
        ("Date.iso8601('--03-10')", "reads the clock"),
        ("File.open('/dev/null', 'w').close", "writes /dev/null"),
    ],
)
def test_a_read_that_cannot_be_replayed_is_named_each_time(site, code, reason):
    for _ in range(2):
        site.render(f"<% {code} %>")
        assert f"modules/m/templates/t.erb:1 {reason}" in site.reads.uncacheable


@pytest.mark.parametrize(
    ("code", "probes"),
    [
        ("ENV['HOME']", ["the environment variable HOME"]),
        ("File.exist?('/nowhere')", ["the file /nowhere"]),
        ("Dir.glob('/nowhere/*')", ["the folder /nowhere"]),
        (
            "Dir.glob('{/nowhere,/else{where,}}/*')",
            ["the folder /nowhere", "the folder /elsewhere", "the folder /else"],
        ),
        ("Zlib::GzipReader.open('/nowhere') rescue 0", ["the file /nowhere"]),
        ("IO.sysopen('/nowhere') rescue 0", ["the file /nowhere"]),
        ("Dir.glob('/nowhere/*/*')", ["the folder /nowhere", RENDER]),
        ("File::Stat.new('/')", [RENDER]),
        ("File.setuid?('/')", [RENDER]),
        ("OpenSSL::X509::Store.new.add_path('/nowhere')", [RENDER]),
        ("ENV.to_h", [RENDER]),
        ("`true`; Time.now", [RENDER]),
        ("require 'open3'; Open3.capture2('true')", [RENDER]),
        ("UDPSocket.new.close", [RENDER]),
    ],
)
def test_a_read_outside_the_code_is_a_probe_each_time(site, code, probes):
    for _ in range(2):
        site.render(f"<% {code} %>")
        assert (list(site.reads.probes), site.reads.uncacheable) == (probes, ())


def test_a_device_is_no_probe(site):
    site.render("<% File.read('/dev/urandom', 1) %>")
    assert site.reads.uncacheable == ("Ruby reads /dev/urandom, which is not a plain file",)


def test_a_remembered_call_sees_a_change_outside_the_code(site, tmp_path, monkeypatch):
    site.function(f"def f = File.read('{tmp_path}/a') + ENV['WORD']")
    for text, word in ["1a", "2a", "2b", "1a"]:
        (tmp_path / "a").write_text(text)
        monkeypatch.setenv("WORD", word)
        assert site.evaluate("m::f()") == text + word


def test_a_session_sees_a_file_change_between_its_calls(site, tmp_path):
    site.function(f"def f = File.read('{tmp_path}/a')")
    with site.environment("").session(Node("a")) as session:
        for text in "121":
            (tmp_path / "a").write_text(text)
            assert session.evaluate(f"[m::f(), file('{tmp_path}/a')]") == [text, text]


def test_a_file_that_is_read_while_loading_is_a_probe_of_every_compile(site, tmp_path):
    site.function("def f = TEXT", before=f"TEXT = File.read('{tmp_path}/a')\n")
    for text in "11123":
        (tmp_path / "a").write_text(text)
        assert (site.evaluate("m::f()"), site.reads.probes) == (text, (f"the file {tmp_path}/a",))


def test_a_search_with_braces_sees_a_new_file_in_any_of_its_folders(site):
    site.function("def f = Dir.glob('modules/m/{files,other/deep}/*.{b,a}').map { |path| File.basename(path) }")
    site.write("files/1.a", "")
    site.write("files/2.b", "")
    assert site.evaluate("m::f()") == ["2.b", "1.a"]
    site.write("other/deep/3.a", "")
    assert site.evaluate("m::f()") == ["2.b", "1.a", "3.a"]


def test_the_clock_read_while_loading_counts_for_later_compiles(site):
    site.function("def f = STARTED", before="STARTED = Time.now.to_i\n")
    for _ in range(2):
        site.evaluate("m::f()")
        assert site.reads.uncacheable == ("modules/m/lib/puppet/functions/m/f.rb:1 reads the clock",)


def test_seeded_chance_fixed_times_and_libraries_are_cacheable(site):
    code = "Random.new(1).rand(9); srand(1); rand(9); Time.at(0).utc.iso8601; ENV['STDLIB_LOG_DEPRECATIONS']"
    code += "; Date.parse('1 May 2020')"
    site.render(
        f"<% {code}; IPAddr.new('10.0.0.1'); {{}}.to_yaml; Gem::Version.new('1'); OpenSSL::Digest.new('md5') %>"
    )
    assert site.reads.uncacheable == ()


@pytest.mark.parametrize("read", ['YAML.load_file("#{folder}/a.yaml")', 'File.read(Dir["#{folder}/*"].first).to_i'])
def test_the_servers_folder_of_this_environment_is_the_code(site, read):
    site.function(f"def f(folder) = {read}")
    for number in (1, 2):
        site.write("files/a.yaml", str(number))
        assert site.evaluate('m::f("${settings::environmentpath}/${environment}/modules/m/files")') == number
        assert not site.reads.uncacheable


def test_the_servers_folder_of_another_environment_is_outside_the_code(site):
    site.function("def f = File.exist?('/etc/puppetlabs/code/environments/test/manifests/site.pp')")
    for environment in ("test", "test", "production"):
        site.settings = Settings(environment)
        assert site.evaluate("m::f()") == (environment == "test")


def test_a_template_that_searches_its_variables_names_reads_no_values(site):
    text = "<%= instance_variables.grep(/ssl/).join(' ') %>"
    before = "$ssl_on = true\n$ssl_off = undef"
    assert site.render(text, before, **{"open-ssl": "3"}) == "@open_ssl @ssl_on"
    assert site.reads.facts == {(NAMES,), ("ssl_on",), ("ssl_off",)}


def test_a_template_gets_the_values_of_the_variables_that_it_has_listed(site):
    text = "<%= instance_variables.grep(/ssl/).map { |name| instance_variable_get(name) }.inspect %>"
    assert site.render(text, "$ssl_on = true", **{"open-ssl": {"major": 3}}) == '[{"major"=>3}, true]'
