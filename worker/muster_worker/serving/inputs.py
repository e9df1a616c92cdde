"""Gathers what a compile needs, the same way for a node's request and for a preview."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from muster_language import PuppetError
from muster_language import Settings as LanguageSettings
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.groups.classification import Classification, Conflicting
from muster_model.puppet_version import chosen_version
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.state import Fleet
from muster_proto.messages import Failure
from muster_proto.pki.identity import Identity, Role, Trust, check_environment
from muster_worker.compiling.records import RequestFailed
from muster_worker.confining.confinement import Confinement
from muster_worker.fleet.classifier import classify
from muster_worker.fleet.groups import GroupVersions
from muster_worker.fleet.snapshots import Snapshot
from muster_worker.settings import Settings


class InputSource:
    """Gives the parts of a compile's input that follow from the worker's settings."""

    def __init__(self, settings: Settings, trust: Trust, confinement: Confinement, groups: GroupVersions) -> None:
        self._settings = settings
        self._trust = trust
        self._confinement = confinement
        self._groups = groups

    def node(self, certificate: bytes) -> Identity:
        """The node that a gateway or the orchestrator speaks for."""
        identity = self._trust.identify(certificate)
        if identity.role is not Role.NODE:
            raise Refused(f"{identity.name} is not a node")
        return identity

    @property
    def has_classifier(self) -> bool:
        return self._settings.classifier is not None

    def may_wait(self, fleet: Fleet) -> bool:
        """Whether `classification` may have to run the classifier, or fetch the node groups."""
        return self.has_classifier or not self._groups.holds(fleet.group_versions)

    def classification(
        self, node: Identity, facts: Mapping[str, Any] | None, fleet: Fleet, version: str = ""
    ) -> Classification:
        """By the node's groups, its classifier and its pin. `version` is of other groups than the fleet gives it."""
        groups = self._groups.get(version or fleet.groups(node.name))
        return groups.classify(
            groups.of_node(node, facts), self._classifiers_answer(node.name), fleet.branch(node.name)
        )

    def place(
        self, node: Identity, facts: Mapping[str, Any], fleet: Fleet, asked: str, commanded: str
    ) -> tuple[Classification, str]:
        """The node's classification, and its environment. Only the orchestrator's command overrules the classifier."""
        groups, answer = self._groups.get(fleet.groups(node.name)), self._classifiers_answer(node.name)
        classification = groups.classify(groups.of_node(node, facts), answer, fleet.branch(node.name))
        chosen = commanded or classification.environment or fleet.meant_environment(node.name, asked)
        environment = check_environment(chosen or DEFAULT_ENVIRONMENT)
        if fleet.state.confined and not commanded:
            assigned = groups.environment(groups.whatever_it_claims(node), answer, fleet.branch(node.name))
            _check_assigned(node.name, environment, assigned, fleet)
        return classification, environment

    def _classifiers_answer(self, node: str) -> Classification:
        if self._settings.classifier is None:
            return Classification()
        return classify(self._settings.classifier, node, self._settings.classifier_seconds, self._confinement.user)

    def language_settings(self, environment: str, snapshot: Snapshot) -> LanguageSettings:
        hiera_config = self._settings.hiera_config
        if hiera_config and self._confinement.applies(environment):
            is_listed = any(map(hiera_config.is_relative_to, self._settings.paths_for(environment)))
            hiera_config = hiera_config if is_listed else None
        return LanguageSettings(
            environment=check_environment(environment),
            basemodulepath=snapshot.index.basemodulepath,
            puppet=snapshot.index.puppet or chosen_version(None, self._settings.strict),
            hiera_config=str(hiera_config) if hiera_config else None,
            server_name=self._settings.server_name,
            server_ip=self._settings.server_ip,
        )


def _check_assigned(node: str, environment: str, assigned: str, fleet: Fleet) -> None:
    """Confined code is root on its nodes, so a node must not get in or out of such an environment by its own word."""
    if environment == (assigned or DEFAULT_ENVIRONMENT):
        return
    if fleet.confines(environment):
        raise Refused(
            f"The environment {environment} is confined, so {node} can't enter it by asking or by a fact. "
            "Put the node there with a pin, the classifier, or a group whose rule is of its name or certificate"
        )
    if assigned and fleet.confines(assigned):
        raise Refused(f"{node} belongs to the confined environment {assigned}, and no fact can move it to another")


def deployed_version(fleet: Fleet, environment: str, node: str) -> str:
    version = fleet.version(environment, node)
    if version is None:
        raise RequestFailed(Failure.CODE, f"No code is deployed to the environment {environment}")
    return version


@contextmanager
def as_failure() -> Iterator[None]:
    """Turns each expected fault into `RequestFailed`."""
    try:
        yield
    except (PuppetError, Conflicting) as error:
        raise RequestFailed(Failure.CODE, str(error)) from None
    except Refused as error:
        raise RequestFailed(Failure.REFUSED, str(error)) from None
    except Unavailable as error:
        raise RequestFailed(Failure.UNAVAILABLE, str(error)) from None
