"""Times a no-change apply and a gathering of facts, by muster and by Puppet, and weighs an idle agent.

    python benchmarks/agent.py [--resources 1000] [--repeats 5]

It needs `puppet` and `facter` on the PATH, and RabbitMQ. It changes nothing outside a temporary folder.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

MUSTER = str(Path(sys.executable).with_name("muster"))
FACTER_CONF = Path("/etc/facter/facter.conf")
BLOCKLIST = 'facts : { blocklist : [ "EC2", "az_metadata", "gce" ] }'
GROUP_SIZE = 20
"""Resources in one `app`: 3 folders, 8 files with content, 3 with a source, 3 links and 3 execs."""
MANIFEST = """
define app($root) {
  $home = "${root}/${title}"
  file { [$home, "${home}/conf", "${home}/data"]: ensure => directory, mode => '0755' }
  8.each |$n| {
    file { "${home}/conf/${n}.conf": content => "name = ${title}\\nnumber = ${n}\\n", mode => '0640', owner => $identity['user'] }
  }
  3.each |$n| {
    file { "${home}/data/${n}": source => 'puppet:///modules/bench/payload' }
    file { "${home}/link${n}": ensure => link, target => "${home}/conf/${n}.conf" }
  }
  exec { "/usr/bin/touch ${home}/made": creates => "${home}/made", require => File[$home] }
  exec { "/usr/bin/touch ${home}/guarded": unless => "/usr/bin/test -e ${home}/guarded", require => File[$home] }
  exec { "/bin/true ${title}": refreshonly => true, subscribe => File["${home}/conf/0.conf"] }
}
COUNT.each |$n| { app { "app${n}": root => 'ROOT' } }
"""  # noqa: E501


def timed(command: list[str], statuses: tuple[int, ...] = (0,)) -> tuple[float, float]:
    """Seconds on the wall, and of CPU in the command and its children."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in statuses:
        sys.exit(f"{' '.join(command)} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-2000:]}")
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(name: str, theirs: list[str], ours: list[str], repeats: int, statuses: tuple[int, ...] = (0,)) -> None:
    """The two take turns, so that a change in the machine's load falls on both."""
    rounds = [(*timed(theirs, statuses), *timed(ours)) for _ in range(repeats)]
    their_wall, their_cpu, our_wall, our_cpu = map(statistics.median, zip(*rounds, strict=True))
    for clock, their, our in (("wall", their_wall, our_wall), ("CPU", their_cpu, our_cpu)):
        print(
            f"{name:24} {clock:4}  {theirs[0]} {their:6.2f} s   muster {our:5.2f} s   {their / our:5.1f} times faster"
        )


def weigh_idle_agent(code: Path, folder: Path) -> None:
    """The resident size of the service after it has applied the catalog twice, with any process that it has left."""
    variables = {**os.environ, "MUSTER_CONFIG": str(folder / "operator.toml")}
    timed([MUSTER, "up", "--dir", str(folder), "--code", str(code), "--workers=1", "--agents=1", "--detach"])
    try:
        for _ in range(2):
            subprocess.run([MUSTER, "run", "*"], env=variables, check=True, capture_output=True)
        status = json.loads(subprocess.check_output([MUSTER, "status", "--json"], env=variables))
        (agent,) = (psutil.Process(each["pid"]) for each in status["processes"] if each["role"] == "agent")
        size = sum(process.memory_info().rss for process in (agent, *agent.children(recursive=True)))
        print(f"{'idle agent':24} {size / 1e6:.1f} MB resident")
    finally:
        timed([MUSTER, "down", "--dir", str(folder)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--resources", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    if not (shutil.which("puppet") and shutil.which("facter")):
        sys.exit("Install Puppet and Facter first: apt-get install puppet-agent")
    blocked = FACTER_CONF.read_text() if FACTER_CONF.exists() else ""
    if not all(f'"{name}"' in blocked for name in ("EC2", "az_metadata", "gce")):
        sys.exit(
            f"Facter would ask cloud metadata addresses, which muster does not. Put in {FACTER_CONF}:\n{BLOCKLIST}"
        )
    groups = max(1, options.resources // GROUP_SIZE)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        # An installed muster has its bytecode, and a checkout may not. The first apply writes it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(top / "bytecode")
        code = top / "production"
        for folder in (code / "manifests", code / "modules/bench/files", top / "root"):
            folder.mkdir(parents=True)
        (code / "modules/bench/files/payload").write_text("a line of a served file\n" * 200)
        (code / "manifests/site.pp").write_text(MANIFEST.replace("COUNT", str(groups)).replace("ROOT", f"{top}/root"))
        folders = [
            f"--{kind}dir={top}/puppet/{kind}" for kind in ("conf", "var", "code", "log", "run", "public", "ssl")
        ]
        (top / "puppet").mkdir()
        puppet = ["puppet", "apply", f"{code}/manifests", f"--environmentpath={top}", "--basemodulepath=", *folders]
        muster = [MUSTER, "apply", "--code", str(code), "--vardir", f"{top}/muster"]
        puppet += ["--certname=bench.example.com", "--detailed-exitcodes"]
        muster += ["--node", "bench.example.com", "--detailed-exitcodes"]
        timed(muster, statuses=(2,))
        timed(puppet)
        compare(f"apply, {groups * GROUP_SIZE} resources", puppet, muster, options.repeats)
        # Facter exits with 1, after printing the rest, if any one fact cannot be read, as in most containers.
        compare("facts", ["facter", "--json", "--show-legacy"], [MUSTER, "facts", "--json"], options.repeats, (0, 1))
        weigh_idle_agent(code, top / "fleet")


if __name__ == "__main__":
    main()
