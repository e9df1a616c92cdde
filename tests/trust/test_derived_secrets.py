"""What code makes from a secret is hidden, and what it doesn't is shown.

The property test compiles one program with two secrets. Whatever a viewer reads must be the same both times, so it
needs no list of the images that a secret can have.
"""

import os
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from muster_agent.engine.run import apply_catalog
from muster_agent.engine.settings import RunSettings
from muster_language.code.node import Node
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler
from muster_language.errors import PuppetError
from muster_model.catalog import CatalogContent
from muster_model.diff import catalog_changes
from muster_model.redaction import Secrets
from tests.support.catalogs import FACTS, write_files
from tests.support.eyaml import KeyPair

EXAMPLES = int(os.environ.get("FUZZ_ROUNDS", "60"))
PLANTED = ('Zq81"Jx7kW\\v93Hm', 'Ry46"Bt2nU\\c50Lp')
MODULE = {
    "functions/wrap.pp": 'function m::wrap($text) { "<${text[1, -1]}|${text[0]}>" }',
    "templates/pair.epp": "<%- | $text | -%>\n# Managed by Puppet\nkey=<%= [$text] %> <%= $text[2] %>\n",
    "templates/json.erb": "# Managed by Puppet\n<%= { 'password' => @it }.to_json %>\n",
    "lib/puppet/functions/m/rot.rb": """Puppet::Functions.create_function(:'m::rot') do
        def rot(text) = text.tr('a-zA-Z0-9', 'n-za-mN-ZA-M5-90-4')
        end""",
    "lib/puppet/functions/m/thirds.rb": """Puppet::Functions.create_function(:'m::thirds') do
        dispatch(:thirds) { param 'String', :text; block_param }
        def thirds(text, &block) = text.reverse.scan(/.{1,3}/m).map { |part| block.call(part) }
        end""",
    "lib/puppet/functions/m/account.rb": """Puppet::Functions.create_function(:'m::account') do
        def account(name, password)
          given = { 'ensure' => 'present', 'password' => password.crypt('ab') }
          call_function('create_resources', 'user', name => given)
          "User[#{name}]"
        end
        end""",
    "lib/puppet/functions/m/last.rb": """Puppet::Functions.create_function(:'m::last') do
        def last(text) = (@last.to_s.reverse.tap { @last = text })
        end""",
    "lib/puppet/parser/functions/hexed.rb": """Puppet::Parser::Functions.newfunction(:hexed, type: :rvalue) do |given|
        given[0].unpack1('H*')
        end""",
    "lib/muster/functions/swap.py": "def swap(text):\n    return text.swapcase()[::-1]\n",
}
SOURCES = [
    "lookup('encrypted')",
    "lookup('converted').unwrap",
    "Sensitive($facts['given']).unwrap |$plain| { $plain }",
    "with(lookup('converted')) |$token| { inline_template('<%= @token.unwrap.reverse %>') }",
    "lookup('listed')",
]
STEPS = [
    "$it.upcase",
    "$it.downcase",
    "$it.capitalize.chop",
    "md5($it)",
    "sha256($it)[3, 6]",
    "$it[0, 3]",
    "$it[-5, 5]",
    '"a${it}b"',
    '"${it}:${facts[kernel]}"',
    '"${[$it, 1]}"',
    "String({ $it => 1 })",
    "String($it, '%p')",
    "String(Binary($it, '%s'))",
    "sprintf('%-20.9s|', $it)",
    "shellquote($it)",
    "$it.split('').reverse_each.map |$c| { \"${c}${c}\" }.join",
    '$it.map |$c| { "x${c}" }.reduce(\'\') |$all, $c| { "${c}${all}" }',
    "$it.slice(2).map |$two| { $two.join('-') }.join('_')",
    "$it.sort",
    "regsubst($it, '(.)(.)', '\\2\\1', 'G')",
    "epp('m/pair', { text => Sensitive($it).unwrap }).strip",
    'if $it =~ /(?m)\\A(.)(.*)/ { "${2}${1}" } else { $it }',
    "$it.match(/(?m)(.*)(.)\\z/)[2, 1].join",
    "String(md5($it)[0, 8].scanf('%x')[0] * 3 + 1)",
    "String(-Float(sha1($it)[0, 6].scanf('%x')[0]))",
    "\"${Timestamp(md5($it)[0, 7].scanf('%x')[0]).strftime('%s')}\"",
    '"${URI("https://u:${md5($it)}@db/").userinfo}"',
    '"${Enum[$it]}"',
    "m::wrap($it)",
    "epp('m/pair', { text => $it })",
    "inline_epp('<%= $it[1, 2] %>=<%= $it %>')",
    "template('m/json.erb')",
    "inline_template('<%= [@it].pack(\"m0\") %>')",
    'inline_template(\'<%= scope["i" + "t"].bytes.join(" ") %>\')',
    "inline_template(\"<%= '${md5($it)}'.reverse %>\")",
    "m::rot($it)",
    'm::thirds($it) |$part| { "(${part})" }.join',
    "[m::last($it), m::last('')][1]",
    "hexed($it)",
    "m::swap($it)",
]
USES = [
    "file { '/a': content => $it, mode => '0640' }",
    "file { '/a': content => \"key=${it}\\n\", mode => '0640' }",
    "notify { 'a': message => { $it => [1] } }",
    "notify { 'a': message => Binary($it, '%s') }",
    "notify { 'a': message => md5($it)[0, 9].scanf('%x')[0] }",
    'notify { "about ${it}": } -> notify { "b": require => Notify["about ${it}"] }',
    "notify { $it: }",
    "@@notify { 'a': message => $it }",
    "notify { 'a': require => m::account('app', \"${it}..\") }",
    "notify { 'a': message => Timestamp(md5($it)[0, 7].scanf('%x')[0]), withpath => Regexp(md5($it)) }",
    "notice($it)",
    'warning("it is ${it}")',
    "inline_template('<% Puppet.warning(\"got #{@it.reverse}\") %>')",
    "fail([$it])",
    'assert_type(Enum[a], "${it} and so on, for longer than a message would quote of any value ${it} ${it}")',
    "inline_template('<% raise \"bad #{@it.reverse}\" %>')",
    "inline_template(\"<%= '${md5($it)}'.absent %>\")",
]


class Planted:
    """A repo with a secret in eyaml, in data that becomes Sensitive, and in a fact that code wraps."""

    def __init__(self, root, compiler):
        self.root, self.compiler, keys = root, compiler, KeyPair()
        level = "{name: S, lookup_key: eyaml_lookup_key, path: '%{facts.which}.eyaml', options: {pkcs7_private_key: k}}"
        files = {f"modules/m/{name}": text for name, text in MODULE.items()}
        for which, secret in enumerate(PLANTED):
            files[f"data/{which}.eyaml"] = (
                f"encrypted: {keys.encrypt(secret.encode())}\nconverted: '{secret}'\n"
                "list: [\"%{lookup('encrypted')}\"]\nlisted: \"%{lookup('list')}\"\n"
                "lookup_options: {converted: {convert_to: Sensitive}}\n"
            )
        write_files(root, files | {"k": keys.pem, "hiera.yaml": f"version: 5\nhierarchy: [{level}]"})

    def compile(self, code, which=0):
        write_files(self.root, {"manifests/site.pp": code})
        node = Node("web1", FACTS | {"which": which, "given": PLANTED[which]})
        return self.compiler.environment(FolderTree(self.root)).compile(node)

    def view(self, code, which=0):
        """All that the catalog page, a plan, the log, an error and the report of a noop run show."""
        try:
            compiled = self.compile(code, which)
        except PuppetError as error:
            return f"failed: {error}"
        content = CatalogContent(compiled.catalog, compiled.exports, list(compiled.secrets))
        secrets = Secrets.of(content)
        page = secrets.hide_catalog(compiled.catalog), [*map(secrets.hide_resource, compiled.exports)]
        plan = catalog_changes(CatalogContent(), content, lambda _: None)
        noop = RunSettings(str(self.root / "var"), noop=True, show_diff=True)
        run = apply_catalog(compiled.catalog, noop, FACTS, secrets=compiled.secrets)
        outcomes = [(each.ref, each.message, each.events) for each in run.resources]
        return str([page, plan, compiled.messages, run.refusal, outcomes, run.logs])


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    with Compiler() as compiler:
        yield Planted(tmp_path_factory.mktemp("planted"), compiler)


def program(source, steps, use):
    chain = "".join(f".with |$it| {{ {step} }}" for step in steps)
    return f"$start = {source}\n$start{chain}.with |$it| {{\n{use}\n}}"


def assert_tells_nothing(planted, code):
    first, second = (planted.view(code, which) for which in (0, 1))
    # A short secret hides whatever happens to equal it, so a word may be hidden in only one of the two.
    public = f"{code} {planted.view('')} 0640 redacted hidden"
    words, other_words, public_words = (set(re.findall(r"[^\W_]+", text)) for text in (first, second, public))
    assert (words ^ other_words) - public_words == set(), (code, first, second)
    return first


@pytest.mark.parametrize("step", STEPS)
def test_what_a_step_makes_of_a_secret_is_hidden(planted, step):
    view = assert_tells_nothing(planted, program(SOURCES[0], [step], USES[0]))
    assert "'content': '[hidden]'" in view
    assert "'mode': '0640'" in view


@pytest.mark.parametrize("use", USES)
def test_no_use_shows_what_was_made_of_a_secret(planted, use):
    view = assert_tells_nothing(planted, program(SOURCES[1], ["m::rot($it)"], use))
    assert re.search(r"hidden|redacted|\*{8}", view)


@settings(max_examples=EXAMPLES, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(SOURCES), st.lists(st.sampled_from(STEPS), max_size=5), st.sampled_from(USES))
def test_a_viewer_reads_the_same_whatever_the_secret_is(planted, source, steps, use):
    assert_tells_nothing(planted, program(source, steps, use))


def test_a_secret_of_a_few_characters_is_followed_into_longer_text(planted):
    view = planted.view("""
        $it = Sensitive('k7').unwrap
        notify { 'a': message => ["user${it}name", inline_epp('user<%= $it %>name!'), md5("x${it}y")] }
        """)
    assert "'message': ['[hidden]', '[hidden]', '[hidden]']" in view


def test_a_remembered_ruby_call_gives_the_secrets_of_a_fresh_one(planted):
    code = program(
        SOURCES[0], ["m::rot($it)", "template('m/json.erb')", "hexed($it)"], "notify { 'a': message => $it }"
    )
    with Compiler() as compiler:
        planted.compile(code)
        fresh = compiler.environment(FolderTree(planted.root)).compile(Node("web1", FACTS | {"which": 0}))
    assert len(fresh.secrets) == 2
    assert [planted.compile(code).secrets for _ in range(2)] == [fresh.secrets] * 2


def test_what_only_passes_beside_a_secret_is_shown(planted):
    view = planted.view("""
        $it = lookup('encrypted')
        $db = { user => 'application', port => 5432, password => $it }
        $parts = "postgres://${it}@db.example.com".split(/[@:]/)
        file { '/secret': content => template('m/json.erb') }
        file { '/public': content => "# Managed by Puppet\\nworkers=${it.length}\\n",
          require => m::account('app', $it) }
        notify { 'a': message => [$db.keys.sort, $db['user'].upcase, $db['port'] + 1, $parts[0], $parts[-1]] }
        """)
    assert "[['password', 'port', 'user'], 'APPLICATION', 5433, 'postgres', 'db.example.com']" in view
    assert "{'content': '# Managed by Puppet\\nworkers=16\\n', 'require': 'User[app]'}" in view
    assert "{'ensure': 'present', 'password': '[hidden]'}" in view


def test_the_names_in_secret_json_are_no_secrets(planted):
    view = planted.view("""
        $it = Sensitive('{"password": "Zq81topsecret"}').unwrap
        $found = inline_template('<% scope.setvar("parsed", JSON.parse(@it)) %>')
        notify { 'a': message => $parsed, withpath => 'password' }
        """)
    assert "{'message': {'password': '[hidden]'}, 'withpath': 'password'}" in view


def test_a_modules_error_keeps_its_own_words(planted):
    view = planted.view(program(SOURCES[0], [], "inline_template('<% raise \"the key #{@it.reverse} is weak\" %>')"))
    assert "the key [redacted] is weak" in view
