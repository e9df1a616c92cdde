"""A control repo in which each file on a node shows one setting, so that a test can tell where a value has reached.

Web nodes export backends. A balancer collects those and exports a check for each, which a monitor collects. The
monitor also queries the database's class. A value that starts with `bad` fails on the node, `nocompile` fails the
compile, and `cycle` gives a catalog that the agent refuses.
"""

import re

SETTINGS = ("motd", "workers", "port", "buffers", "banner", "extra", "tier")
FIRST = dict.fromkeys(SETTINGS, "v0")
VALUE = re.compile(r"\b(?:v|bad)\d+\b")

_SITE = """
define shown ($value) {
  $path = "${facts[sandbox]}/shown-${title}"
  file { $path: content => "${trusted[certname]}\\n${value}\\n" }
  if $title == 'workers' {
    exec { 'reload': command => "/bin/grep -q ^v ${path}", refreshonly => true, subscribe => File[$path] }
  } else {
    exec { "check ${title}": command => '/bin/false', onlyif => "/bin/grep -q bad ${path}", require => File[$path] }
  }
}
define backend ($port) {
  shown { "backend-${title}": value => $port }
  @@check { "${trusted[hostname]}-${title}": port => $port }
}
define check ($port) { shown { "check-${title}": value => $port } }

shown { 'motd': value => lookup('motd'), tag => 'motd' }
shown { 'tier': value => "${facts[tier]}" }
include $facts['role']
"""
_WEB = """
class web {
  shown { 'workers': value => '%(workers)s' }
  @@backend { $trusted[hostname]: port => '%(port)s' }
  if '%(workers)s' =~ /cycle/ { notify { 'a': } -> notify { 'b': } -> Notify['a'] }
}
"""
_DB = """
class db ($buffers) {
  if $buffers =~ /nocompile/ { fail('No such size') }
  shown { 'buffers': value => $buffers }
}
"""
_BALANCER = """
class balancer {
  Backend <<| |>>
  shown { 'banner': value => epp('balancer/banner') }
}
"""
_MONITOR = """
class monitor {
  Check <<| |>>
  puppetdb_query('resources[certname, parameters] { type = "Class" and title = "Db" }').each |$db| {
    shown { "watch-${db[certname].split('[.]')[0]}": value => $db[parameters][buffers] }
  }
}
"""


def files_of(settings):
    return {
        "manifests/site.pp": _SITE,
        "hiera.yaml": "version: 5\nhierarchy:\n  - {name: all, paths: ['%{facts.role}.yaml', common.yaml]}\n",
        "data/common.yaml": f"motd: {settings['motd']}\n",
        "data/db.yaml": f"db::buffers: {settings['buffers']}\n",
        "modules/web/manifests/init.pp": _WEB % settings,
        "modules/db/manifests/init.pp": _DB,
        "modules/balancer/manifests/init.pp": _BALANCER,
        "modules/balancer/templates/banner.epp": settings["banner"],
        "modules/monitor/manifests/init.pp": _MONITOR,
        "modules/extra/manifests/init.pp": f"class extra {{ shown {{ 'extra': value => '{settings['extra']}' }} }}\n",
        "modules/extra/facts.d/tier.txt": f"tier={settings['tier']}\n",
    }


def edited(settings, chance, number, faults=("bad",)):
    """The settings with one changed to a value that none has had. Some edits are faulty, and some mend all faults."""
    if chance.random() < 0.5:
        settings = {name: value if value.startswith("v") else f"v{number}" for name, value in settings.items()}
    name = chance.choice(SETTINGS)
    possible = [fault for fault in faults if name == {"nocompile": "buffers", "cycle": "workers"}.get(fault, name)]
    start = chance.choice(possible) if possible and chance.random() < 0.3 else "v"
    return {**settings, name: f"{start}{number}"}


def values_in(files):
    """Each value on a node, with the kind of file that shows it."""
    kinds = {path: path.rpartition("/")[2].split("-")[1] for path in files}
    return {(kinds[path], value) for path, text in files.items() for value in VALUE.findall(text)}
