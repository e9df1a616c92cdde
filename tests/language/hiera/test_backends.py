import pytest

from muster_language.errors import PuppetError


def backend(settings, files):
    levels = f"  - {{name: A, {settings}}}\n  - {{name: B, path: low.yaml}}"
    return {"hiera.yaml": f"version: 5\nhierarchy:\n{levels}", **files}


def puppet(key, body):
    parameters = ", ".join(filter(None, [key, "Hash $options", "Puppet::LookupContext $context"]))
    return {"modules/m/functions/f.pp": f"function m::f({parameters}) {{ {body} }}"}


def test_a_data_hash_backend_gets_its_options_and_its_values_are_interpolated(repo):
    files = puppet("", "$data = {k => [$options, '%{os.family}']}; $data")
    code = repo(backend("data_hash: 'm::f', uri: 'db://%{kernel}', options: {o: '%{kernel}'}", files))
    assert code.lookup("k") == [{"o": "Linux", "uri": "db://Linux"}, "Debian"]


def test_a_lookup_key_backend_interpolates_for_itself_and_may_decline(repo):
    body = "if $key == 'k' { ['%{kernel}', $context.interpolate('%{kernel}')] } else { $context.not_found }"
    code = repo(backend("lookup_key: 'm::f'", puppet("Puppet::LookupKey $key", body)), low="other: 1")
    assert [code.lookup("k"), code.lookup("other")] == [["%{kernel}", "Linux"], 1]


def test_a_data_dig_backend_gets_every_segment(repo):
    body = "if $keys[0] == 'a' { $keys } else { $context.not_found }"
    assert repo(backend("data_dig: 'm::f'", puppet("Array $keys", body))).lookup("a.b.2") == ["a", "b", 2]


def test_the_contexts_cache_lasts_for_one_compile(repo):
    body = """
        if $key == 'lookup_options' { $context.not_found }
        $context.cache('count', if $context.cache_has_key('count') { $context.cached_value('count') + 1 } else { 1 })
    """
    code = repo(backend("lookup_key: 'm::f'", puppet("$key", body)))
    assert [code.evaluate("[lookup('a'), lookup('b'), lookup('a')]") for _ in range(2)] == [[1, 2, 1]] * 2


def test_a_backend_can_wrap_a_built_in_one(repo):
    files = puppet("", "yaml_data($options, $context) + {extra => $context.cached_file_data($options['path'])}")
    code = repo(backend("data_hash: 'm::f', paths: [absent.yaml, high.yaml]", files), high="k: 1")
    assert [code.lookup("k"), code.lookup("extra")] == [1, "k: 1"]


def test_a_data_hash_backend_must_return_a_hash(repo):
    with pytest.raises(PuppetError, match=r"hiera\.yaml:3:6: The backend m::f must return a hash"):
        repo(backend("data_hash: 'm::f'", puppet("", "1"))).lookup("k")


def test_a_backend_may_be_written_in_python(repo):
    source = """
        def f(key, options, context):
            return context.interpolate("%{kernel}") if key == "k" else context.not_found()
    """
    code = repo(backend("lookup_key: 'm::f'", {"modules/m/lib/muster/functions/f.py": source}), low="other: 1")
    assert [code.lookup("k"), code.lookup("other")] == ["Linux", 1]


def test_a_backend_may_be_written_in_ruby(repo):
    source = """
        Puppet::Functions.create_function(:'m::f') do
          dispatch :f do
            param 'String', :key
            param 'Hash', :options
            param 'Puppet::LookupContext', :context
          end
          def f(key, options, context)
            context.not_found unless key == 'k'
            context.cache(:client, Struct.new(:name).new('client'))
            [context.interpolate('%{kernel}'), context.cached_value(:client).name]
          end
        end
    """
    code = repo(backend("lookup_key: 'm::f'", {"modules/m/lib/puppet/functions/m/f.rb": source}), low="other: 1")
    assert [code.lookup("k"), code.lookup("other")] == [["Linux", "client"], 1]
