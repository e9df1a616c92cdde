from tests.support.fleet import eventually
from tests.support.shop import ask, write_shop

BALANCED = {
    "site/web/manifests/init.pp": """
class web (Integer $port) {
  $member = $facts['member'].lest || { $trusted['hostname'] }
  @@lb::member { $member: port => $port }
}
""",
    "site/lb/manifests/member.pp": """
define lb::member (Integer $port) {
  file { "${facts['sandbox']}/members/${title}": content => "${port}\\n" }
}
""",
    "site/lb/manifests/init.pp": """
class lb {
  file { "${facts['sandbox']}/members": ensure => directory, recurse => true, purge => true }
  Lb::Member <<| |>>
  $webs = puppetdb_query('inventory[certname] { facts.role = "web" }').map |$row| { $row['certname'] }
  file { "${facts['sandbox']}/queried": content => $webs.join(' ') }
}
""",
}


def test_a_load_balancer_follows_its_web_nodes_as_they_come_and_go(start_fleet, tmp_path):
    fleet = start_fleet(write_shop(tmp_path, BALANCED), agents=2, agent={"interval": 0})
    balancer, first, added = (f"node{number}.example.com" for number in (1, 2, 3))
    fleet.set_facts(balancer, role="lb")
    fleet.set_facts(first, role="web")

    def has_members(*names):
        eventually(lambda: sorted(path.name for path in fleet.sandbox(balancer).glob("members/*")) == list(names))
        eventually(lambda: not fleet.get("/status")["running_jobs"])

    fleet.run("*", "--wait", "2m")
    has_members("node2")

    fleet.add_agent(added, interval=0, facts={"role": "web"})
    fleet.run(added, "--noop", "--wait", "2m")
    assert fleet.get("/nodes", target="resource = Lb::Member[node3]")["items"] == []
    fleet.run(added, "--wait", "2m")
    has_members("node2", "node3")
    assert (fleet.sandbox(balancer) / "queried").read_text() == f"{first} {added}"

    fleet.set_facts(first, role="web", member="node3")
    fleet.run(first, "--wait", "2m")
    error = fleet.run(balancer, "--wait", "2m", status=1)[balancer]["error"]
    assert (first in error, added in error) == (True, True)

    fleet.set_facts(first, role="web")
    fleet.run(first, "--wait", "2m")
    fleet.muster("node", "retire", added)
    has_members("node2")
    eventually(lambda: any(line["event"] == "broker_lost" for line in fleet.logged(added)))
    assert [node["name"] for node in ask(fleet, "nodes")["nodes"]] == [balancer, first]
