"""A made-up control repo whose code turns on each node's name, facts and data, and a pair of compilers to run it."""

import json
from collections import Counter
from contextlib import ExitStack

from muster_language import Compiler, FolderTree, Node, PuppetError, Settings, Sharing
from muster_language.sharing.sharing import differences

# In a snippet, @V@ and @W@ are expressions that give text, and @ID@ is a word of its own.
SNIPPETS = {
    "attribute": 'file { "/@ID@": content => "a ${@V@} b" }',
    "undef attribute": "file { '/@ID@': owner => if @V@ == 'red' { undef } else { @W@ } }",
    "title": 'notify { "@ID@-${@V@}": } notify { "@ID@-red": }',
    "bare title": "host { @V@: ip => '10.0.0.1' }",
    "namevar": 'file { "@ID@": path => "/@ID@/${@V@}" } file { "/@ID@/blue": }',
    "alias": 'notify { "@ID@": alias => "@ID@-${@V@}" } notify { "@ID@-after": require => Notify["@ID@-${@W@}"] }',
    "relationship": 'file { "/@ID@/${@V@}": } notify { "@ID@": require => [File["/@ID@/${@V@}"]] }',
    "other spelling": 'file { "/@ID@/${@V@}": } notify { "@ID@": subscribe => File["/@ID@/${@W@}/"] }',
    "chosen end": 'notify { ["@ID@-red", "@ID@-blue", "@ID@"]: } Notify["@ID@"] ~> Notify["@ID@-${@V@}"]',
    "arrows": 'notify { "@ID@": } -> notify { "@ID@-${@V@}": } <~ notify { "@ID@-last": before => [Notify["@ID@"]] }',
    "tag": 'notify { "@ID@": tag => ["@ID@-${@V@}", "x::${@W@}"] }',
    "tag call": 'tag("@ID@-${@V@}") notify { "@ID@": message => tagged("@ID@-red", @W@) }',
    "define": 'lib::site { "@ID@-${@V@}": port => $facts["size"], note => @W@ }',
    "define that is tagged": 'lib::site { "@ID@": tag => "@ID@-${@V@}", noop => @W@ == "red" }',
    "virtual define": '@lib::site { "@ID@-${@V@}": port => $facts["size"] * 20 }',
    "class": "if !defined(Class['lib::server']) { class { 'lib::server': label => @V@ } } notice($lib::server::banner)",
    "included": 'include "lib::${facts["colour"]}" notify { "@ID@": message => $lib::base::motto }',
    "contained": "contain lib::base require lib::red notify { '@ID@': message => $lib::base::host }",
    "branch": "if @V@ == 'red' { notify { '@ID@-a': } } else { notify { '@ID@-b': message => @W@ } }",
    "assignment": "if $facts['size'] > 4 { $@ID@ = @V@ } else { $@ID@ = 'small' } notify { '@ID@': message => $@ID@ }",
    "maybe assigned": "if @V@ == 'red' { $@ID@ = 1 } notify { '@ID@': message => defined('$@ID@') }",
    "later variable": "$a@ID@ = if @V@ == 'red' { getvar('@ID@') } else { 0 } $@ID@ = 1 notice($a@ID@)",
    "loop": "$facts['disks'].each |$i, $d| { if $d == @V@ { next() } file { \"/@ID@/${i}\": content => $d } }",
    "fixed loop": "['a', 'red', 'b'].each |$x| { if $x == @V@ { break() } notify { \"@ID@-${x}\": message => @W@ } }",
    "captures": 'if @V@ =~ /(.)(.*)/ { notify { "@ID@": message => $2 } } $@ID@ = @W@ =~ /e(.)/ notice("${1}")',
    "case": "case @V@ { /^w(.*)/: { notice($1) } 'red': { warning('red') } default: { notice(@W@) } }",
    "defined": 'notify { "@ID@-${@V@}": } notify { "@ID@": message => defined(Notify["@ID@-red"]) }',
    "ensured": 'notify { "@ID@-${@V@}": } unless defined(Notify["@ID@-${@W@}"]) { notify { "@ID@-${@W@}": } }',
    "read attribute": 'notify { "@ID@": message => @V@ } notice(Notify["@ID@"]["message"])',
    "defaults": "Exec { cwd => \"/${@V@}\" } exec { '/bin/@ID@': user => @W@ }",
    "override": "user { '@ID@': comment => @V@ } User['@ID@'] { shell => \"/${@W@}\" }",
    "overridden twice": "User['@ID@'] { shell => @V@ } user { '@ID@': } User <| |> { shell +> @W@ }",
    "collector": "@group { '@ID@': provider => @V@ } Group <| provider == 'red' |> { gid => 7 }",
    "collector of titles": '@user { "@ID@-${@V@}": home => @W@ } User <| title == "@ID@-red" |> { home => "/" }',
    "collector of tags": '@package { "@ID@": tag => "@ID@-${@V@}" } Package <| tag == "@ID@-blue" |>',
    "collected arrow": 'service { "@ID@-${@V@}": } notify { "@ID@": } -> Service <| |>',
    "realize": '@notify { "@ID@-${@V@}": } realize(Notify["@ID@-${@W@}"])',
    "export": '@@sshkey { "@ID@-${@V@}": key => @W@, tag => "for-${@W@}" }',
    "import": "Sshkey <<| tag == 'for-red' |>>",
    "query": "notify { '@ID@': message => puppetdb_query(\"nodes { ${@V@} }\") }",
    "created": "create_resources('notify', { \"@ID@-${@V@}\" => { 'message' => @W@ }, 7 => {} })",
    "lookup": "notify { '@ID@': message => [lookup('motto'), lookup('table'), lookup([@V@, 'word'])] }",
    "file": "file { '/@ID@': content => file(\"lib/${@V@}\", 'lib/plain') }",
    "source": 'file { "/@ID@": source => "puppet:///modules/lib/${@W@}" }',
    "epp": "file { '/@ID@': content => epp('lib/page.epp', { 'word' => @V@ }) }",
    "function": "notify { '@ID@': message => [lib::twice(@V@), fqdn_rand(100, @W@)] }",
    "view": "$@ID@ = $facts['extra'] notify { '@ID@': message => if @V@ == 'red' { $@ID@['deep'] } else { 1 } }",
    "unknown": "notice(if @V@ == 'red' { $nothing } else { $odd })",
    "failure": "if @V@ == 'green' and $facts['size'] == 8 { fail(\"no ${@W@}\") }",
    "secret": '$@ID@ = Sensitive("hunter2-${@V@}") notify { md5($@ID@.unwrap): } notice("hunter2-red")',
    "short secret": "$@ID@ = Sensitive(@V@) notify { '@ID@': message => upcase(\"a red ${@W@}\") }",
    "late secret": "if @V@ == 'red' { $@ID@ = Sensitive('sesame12') } notify { '@ID@': message => sha1('sesame12') }",
    "secret of others": '$@ID@ = Sensitive("password-${@V@}") notify { "@ID@": message => sha1("a password-blue") }',
    "outside": 'file { \'/@ID@\': content => file("${outside}/${@V@}", "${outside}/plain") }',
}
RUBY_SNIPPETS = {
    "erb": "$word@ID@ = @V@ file { '/@ID@': content => template('lib/page.erb') }",
    "inline erb": "$@ID@ = @V@ notify { '@ID@': message => inline_template('<%= @@ID@ == \"red\" ? @odd : @size %>') }",
    "ruby function": "notify { \"@ID@-${lib::shout(@V@)}\": message => lib::shout('same') }",
    "ruby state": "notify { '@ID@': message => [if @V@ == 'red' { lib::count() }] } notice(lib::count())",
    "ruby change": "$@ID@ = ['a', @V@] notify { '@ID@': message => $@ID@ } lib::pop($@ID@) notice($@ID@)",
    "ruby change of some": "$@ID@ = ['a', 'b'] $b@ID@ = if @V@ == 'red' { lib::pop($@ID@) } notice($@ID@)",
    "ruby declares": 'lib_ensure("@ID@-${@V@}") lib_ensure("@ID@-red")',
    "ruby includes": "lib_role('lib::red', @V@) notice($::noted)",
    "ruby title": 'lib::named { "@ID@-${@V@}": }',
    "program": "notify { '@ID@': message => generate('/bin/echo', @V@) }",
}
VALUES = [
    "$facts['colour']",
    "$::shade",
    "$trusted['hostname']",
    "$trusted['hostname']",
    "$facts['networking']['fqdn']",
    "$::number",
    "lookup('word')",
    "$::team",
    "'red'",
]
COLOURS = ["red", "blue", "green"]
ROLES = ["web", "db", "mail", "cache", "proxy", "red"]

FILES = {
    "manifests/site.pp": r"""
        $role = $trusted['hostname'].regsubst('\d+$', '')
        $number = "n${trusted['hostname'].regsubst('\D', '', 'G')}"
        node /^(db)(\d+)/ { $shard = $2 notice("shard ${shard}") include role::db }
        node default { include "role::${role}" }
    """,
    "hiera.yaml": json.dumps(
        {
            "version": 5,
            "defaults": {"datadir": "data", "data_hash": "json_data"},
            "hierarchy": [
                {"name": "node", "path": "nodes/%{trusted.certname}.json"},
                {"name": "colour", "path": "%{facts.colour}.json"},
                {"name": "common", "path": "common.json"},
            ],
        }
    ),
    "data/common.json": json.dumps({"word": "green", "motto": "I am %{trusted.hostname}", "table": {"a": 1}}),
    "data/blue.json": json.dumps({"word": "blue", "red": 3, "lib::base::motto": "calm"}),
    "modules/lib/manifests/site.pp": """
        define lib::site(Integer[1, 100] $port = 80, $note = "site ${title}") {
          file { "/sites/${title}": content => "${port} ${note}" } ~> notify { "${title}-ready": }
        }""",
    "modules/lib/manifests/named.pp": "define lib::named { notice(lib_container()) }",
    "modules/lib/manifests/base.pp": """
        class lib::base($motto = 'plain', $host = $trusted['hostname']) { notify { 'base': message => $motto } }""",
    "modules/lib/manifests/server.pp": """
        class lib::server($label, $port = $facts['size']) inherits lib::base {
          $banner = "${label} on ${host}:${port}"
          Notify['base'] { withpath => true }
        }""",
    **{f"modules/lib/manifests/{each}.pp": f"class lib::{each} {{ include lib::base }}" for each in COLOURS},
    "modules/lib/functions/twice.pp": 'function lib::twice(String $text) { "${text}${text}${::size}" }',
    "modules/lib/files/plain": "plain",
    "modules/lib/files/red": "red",
    "modules/lib/templates/page.epp": "<%- | $word | -%><%= $word %> <% if $word == 'red' { %><%= $::size %><% } %>",
    "modules/lib/templates/page.erb": "<%= @role %> <%= @facts['size'] > 4 ? @shade : scope['::number'] %>",
    "modules/lib/lib/puppet/functions/lib/shout.rb": """
        Puppet::Functions.create_function(:'lib::shout') { def shout(text) = text.upcase }""",
    "modules/lib/lib/puppet/functions/lib/count.rb": """
        Puppet::Functions.create_function(:'lib::count') { def count = ($lib_count = ($lib_count || 0) + 1) }""",
    "modules/lib/lib/puppet/functions/lib/pop.rb": """
        Puppet::Functions.create_function(:'lib::pop') { def pop(array) = array.pop }""",
    "modules/lib/lib/puppet/functions/lib/from_file.rb": """
        Puppet::Functions.create_function(:'lib::from_file') do
          def from_file(key, options, context)
            return context.cached_value(key) if context.cache_has_key(key)

            data = context.cached_file_data(options['path']) { |text| JSON.parse(text) }
            data.key?(key) ? context.cache(key, context.interpolate(data[key])) : context.not_found
          end
        end""",
    "modules/lib/lib/puppet/functions/lib/backend.rb": """
        Puppet::Functions.create_function(:'lib::backend') do
          def backend(key, options, context)
            key == 'word' && options['host'].end_with?('1') ? 'red' : context.not_found
          end
        end""",
    "modules/lib/lib/puppet/parser/functions/lib_ensure.rb": """
        Puppet::Parser::Functions.newfunction(:lib_ensure) do |arguments|
          function_create_resources(['notify', { arguments[0] => {} }]) unless findresource("Notify[#{arguments[0]}]")
        end""",
    "modules/lib/lib/puppet/parser/functions/lib_role.rb": """
        Puppet::Parser::Functions.newfunction(:lib_role) do |arguments|
          compiler.topscope.setvar('noted', arguments[1]) unless compiler.topscope.include?('noted')
          function_include([arguments[0]])
        end""",
    "modules/lib/lib/puppet/parser/functions/lib_container.rb": """
        Puppet::Parser::Functions.newfunction(:lib_container, type: :rvalue) { |_| resource.title }""",
}


def filled(snippet, word, first, second):
    return snippet.replace("@ID@", word).replace("@V@", first).replace("@W@", second)


def random_role(chance, name, snippets):
    chosen = chance.sample(list(snippets.values()), chance.randint(1, 4))
    lines = [filled(each, f"s{number}", *chance.choices(VALUES, k=2)) for number, each in enumerate(chosen)]
    return "class role::{} {{\n{}\n}}".format(name, "\n".join(lines))


def random_node(chance, role=None):
    name = f"{role or chance.choice(ROLES)}{chance.choice(['', *range(1, 30)])}.example.com"
    facts = {
        "colour": chance.choice(COLOURS),
        "shade": chance.choice([*COLOURS, "pale", "dark", "a/b", "x::red"]),
        "size": chance.choice([2, 4, 8]),
        "disks": chance.choice([["sda", "sdb"], ["red", "sdb"], ["sda", "red"], ["sda"]]),
        "networking": {"fqdn": name},
        "extra": chance.choice([{"deep": 1}, {"deep": 1.0}, {"deep": True}, {"deep": [1]}, {}]),
    }
    if chance.random() < 0.3:
        facts["odd"] = chance.choice(COLOURS)
    classes = {"lib::blue": None} if chance.random() < 0.03 else {}
    return Node(name, facts, classes=classes, parameters={"team": chance.choice(["red", "ops", "ops"])})


class Fleet:
    """The other nodes, of which `web1` exports a key."""

    def __init__(self):
        self.key = "first"

    def exported(self, type_name):
        parameters = {"key": self.key}
        export = {"type": type_name, "title": "s0-blue", "tags": ["for-red"], "parameters": parameters}
        return [export | {"certname": "web1.example.com"}]

    def query(self, query):
        return [query, self.key]


class Pair:
    """A compiler that shares and one that doesn't, on the same code."""

    def __init__(self, folder, check_every=0):
        self.folder, self.files, self.fleet = folder, dict(FILES), Fleet()
        self.outside = folder / "outside"
        self.outside.mkdir()
        (self.outside / "plain").write_text("plain")
        self.files["manifests/outside.pp"] = f"$outside = '{self.outside}'"
        self.sharing, self.methods, self.versions = Sharing(check_every), Counter(), 0
        self._stack = ExitStack()
        self._compilers = [self._stack.enter_context(each) for each in (Compiler(sharing=self.sharing), Compiler())]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def deploy(self, changes, puppet=7):
        """None takes a file away."""
        self.files = {path: text for path, text in (self.files | changes).items() if text is not None}
        self.versions += 1
        self.root, self.settings = self.folder / f"v{self.versions}", Settings(puppet=puppet)
        for path, text in self.files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)
        self.shared, self.plain = (each.environment(FolderTree(self.root), self.settings) for each in self._compilers)

    def compile(self, node, anew=False):
        """The shared result or its error, which must equal the plain one. `anew` takes that from a new compiler."""
        shared = self._outcome(self.shared, node)
        self.methods[self.sharing.method] += 1
        with Compiler() as compiler:
            plain = compiler.environment(FolderTree(self.root), self.settings) if anew else self.plain
            expected = self._outcome(plain, node)
        if str in (type(shared), type(expected)):
            assert shared == expected, (self.root, node)
        else:
            assert not differences(expected, shared), (self.root, node, expected, shared)
        return shared

    def _outcome(self, environment, node):
        try:
            return environment.compile(node, self.fleet)
        except PuppetError as error:
            return str(error)
