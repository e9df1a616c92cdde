"""Gets the catalog for a run: facts out, and plugins, a catalog or the word that nothing changed back."""

import base64
from dataclasses import dataclass
from typing import Final, NamedTuple

import structlog

from muster_agent.service.journal import JobJournal, Run
from muster_agent.service.last_good import CachedCatalog
from muster_agent.service.plugins import PluginStore
from muster_agent.service.process import RunProcess
from muster_agent.service.settings import Settings
from muster_model.puppet_version import DEFAULT_VERSION, RELEASES
from muster_proto.amqp.rpc import RpcClient
from muster_proto.amqp.topology import ON_DEMAND, SCHEDULED
from muster_proto.errors import Refused, Unavailable
from muster_proto.messages import Catalog, CatalogAnswer, CatalogRequest

ROUNDS: Final = 8

log = structlog.get_logger()


class Stopping(Exception):
    """The agent was told to stop before it had changed anything."""


class EnvironmentDenied(Exception):
    """Someone on the node named an environment, and the classifier another. That is no fault of the node's."""


class Obtained(NamedTuple):
    """A worker's final answer, and the catalog that it gives the node."""

    answer: CatalogAnswer
    held: CachedCatalog | None
    """None when the answer is a failure."""


@dataclass(frozen=True)
class CatalogSource:
    """The fleet, as a run asks it for a catalog."""

    settings: Settings
    rpc: RpcClient
    journal: JobJournal
    plugins: PluginStore

    def obtain(self, run: Run, last: CachedCatalog | None, process: RunProcess) -> Obtained:
        """Raises `FleetError` when the fleet gives no usable answer."""
        job = run.job
        plugins = last.plugins if last and self.plugins.folder(last.plugins) else self.plugins.newest()
        environment = job.environment or (last.environment if last else self.settings.environment)
        puppet = last.puppet if last else DEFAULT_VERSION
        request = CatalogRequest(
            run_id=job.run_id,
            facts=process.gather(self.plugins.folder(plugins), environment, puppet),
            environment=run.named_environment or self.settings.environment,
            check_environment=bool(run.named_environment),
            receipt=last.catalog.receipt if last else None,
            preview=job.noop or bool(job.environment),
            command=base64.b64decode(job.envelope),
        )
        for _ in range(ROUNDS):
            request.state_number, request.plugins, request.puppet = self.journal.state.number, plugins, puppet
            answer = self._ask(run, request)
            if answer.HasField("failure") and not answer.HasField("state"):
                return Obtained(answer, None)
            if not self.journal.learn(answer.state, from_orchestrator=False):
                log.info("answer_superseded", number=answer.state.number)
            elif run.named_environment and answer.environment not in ("", run.named_environment):
                raise EnvironmentDenied(
                    f"The classifier puts this node in {answer.environment}, so it can't choose "
                    f"{run.named_environment}. An operator can, with `muster run --environment`."
                )
            elif answer.WhichOneof("outcome") in ("plugins", None):
                if answer.HasField("plugins"):
                    self.plugins.install(answer.plugins)
                    plugins = answer.plugins.digest
                puppet = _puppet_version(answer)
                request.facts = process.gather(self.plugins.folder(plugins), answer.environment, puppet)
            elif answer.HasField("failure"):
                return Obtained(answer, None)
            else:
                catalog = _catalog(answer, last)
                requested = self.settings.environment
                held = CachedCatalog(catalog, answer.environment, answer.version, plugins, puppet, requested)
                return Obtained(answer, held)
        raise Unavailable(f"The fleet's state or code changed under each of {ROUNDS} requests")

    def _ask(self, run: Run, request: CatalogRequest) -> CatalogAnswer:
        if run.manual:
            run.manual.check()
            run.manual.say("status", "Asking for the catalog")
        route = ON_DEMAND if run.job_ids or run.manual else SCHEDULED
        return self.rpc.call(request, route, CatalogAnswer, self.settings.catalog_seconds, retry=True)


def _puppet_version(answer: CatalogAnswer) -> int:
    """A worker of the first release names none."""
    if answer.puppet not in (0, *RELEASES):
        raise Refused(f"The code is for Puppet {answer.puppet}, which needs a newer agent")
    return answer.puppet or DEFAULT_VERSION


def _catalog(answer: CatalogAnswer, last: CachedCatalog | None) -> Catalog:
    if answer.HasField("catalog"):
        return answer.catalog
    if last is None or last.catalog.digest != answer.unchanged.digest:
        raise Unavailable("The worker confirmed a catalog that this node doesn't hold")
    renewed = Catalog()
    renewed.CopyFrom(last.catalog)
    renewed.receipt.claim, renewed.cached = answer.unchanged.claim, True
    return renewed
