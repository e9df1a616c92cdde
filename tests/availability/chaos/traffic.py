"""An operator who keeps deploying and starting jobs, through either replica, and notes what was accepted."""

import threading
from contextlib import ExitStack, closing, contextmanager, suppress

from muster.errors import CommandError
from muster.operator.deploying import deploy_folder
from tests.support.fleet import eventually
from tests.support.repos import write_files

SITE = """
$owner = chaos::echo($trusted['certname'])
$root = $facts['sandbox']
exec { 'journal': command => "/bin/sh -c 'echo \\$CHAOS_NODE ${owner} GENERATION >> ${root}/../journal'" }
-> file { "${root}/generation": content => 'GENERATION' }
"""
ECHO = """
Puppet::Functions.create_function(:'chaos::echo') do
  def echo(text)
    sleep 0.2
    text
  end
end
"""


class Traffic:
    """Each deploy is a generation. Applying it writes to one journal who applied, whose catalog it was, and which."""

    def __init__(self, stage, random):
        self._stage = stage
        self._random = random
        self._stop = threading.Event()
        self.generation = 0
        self.generations = {}
        """By version."""
        self.jobs = {}
        """Each accepted job, with the generation that was deployed before it was asked for."""

    @contextmanager
    def flowing(self):
        fleet = self._stage.fleet
        with ExitStack() as stack:
            self._clients = [stack.enter_context(closing(fleet.client_of(name))) for name in fleet.replicas]
            eventually(self._deploy)
            threads = [
                threading.Thread(target=self._repeat, args=pace, daemon=True)
                for pace in ((self._deploy, 8), (self._start_job, 4))
            ]
            for thread in threads:
                thread.start()
            try:
                yield
            finally:
                self._stop.set()
            for thread in threads:
                thread.join()
            # One that was cut short may have been taken all the same.
            eventually(self._deploy)

    def _repeat(self, action, seconds):
        while not self._stop.wait(self._random.uniform(0, 2 * seconds)):
            action()

    def _deploy(self):
        generation = self.generation + 1
        files = {
            "manifests/site.pp": SITE.replace("GENERATION", str(generation)),
            "modules/chaos/lib/puppet/functions/chaos/echo.rb": ECHO,
        }
        code = write_files(self._stage.fleet.folder / "code", files)
        with suppress(CommandError):
            self.generations[deploy_folder(self._random.choice(self._clients), code)["version"]] = generation
            self.generation = generation
        return self.generation == generation

    def _start_job(self):
        generation, choose = self.generation, self._random.choice
        job = {"target": choose(["*", *self._stage.nodes]), "batch": choose([None, 2]), "wait": 20, "timeout": 60}
        with suppress(CommandError):
            self.jobs[choose(self._clients).post("/jobs", job)["id"]] = generation
