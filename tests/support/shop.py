"""A small control repo for a web shop. A node's `role` fact picks its class, and all its files go in its sandbox."""

import json

FILES = {
    "environment.conf": "modulepath = site:$basemodulepath\n",
    "hiera.yaml": "version: 5\nhierarchy:\n  - {name: role, path: 'roles/%{facts.role}.yaml'}\n",
    "data/roles/web.yaml": "web::port: 80\n",
    "data/roles/db.yaml": "db::password: first-password\n",
    "manifests/site.pp": "include $facts['role']\n",
    "site/web/manifests/init.pp": """
class web (Integer $port) {
  file { "${facts['sandbox']}/web.conf": content => epp('web/web.conf.epp', { 'port' => $port }) }
}
""",
    "site/web/templates/web.conf.epp": "listen <%= $port %>\nworkers 4\n",
    "site/db/manifests/init.pp": """
class db (String $password) {
  file { "${facts['sandbox']}/db.conf": content => "buffers ${db::buffers()}\\n", tag => 'tuning' }
  file { "${facts['sandbox']}/db.key": content => Sensitive($password) }
}
""",
    "site/db/lib/puppet/functions/db/buffers.rb": """
Puppet::Functions.create_function(:'db::buffers') do
  def buffers
    128
  end
end
""",
}


def write_shop(folder, changes=None):
    """A change is a file's new text, or a pair of what to replace in it and with what."""
    for path, text in {**FILES, **(changes or {})}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(FILES[path].replace(*text) if isinstance(text, tuple) else text)
    return folder


def ask(fleet, *arguments, status=0):
    """The JSON that a command prints."""
    return json.loads(fleet.muster(*arguments, "--json", status=status).stdout)


def statuses(result):
    return {node["name"].partition(".")[0]: node["status"] for node in result["nodes"]}
