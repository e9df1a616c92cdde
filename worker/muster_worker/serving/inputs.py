"""Gathers what a compile needs, the same way for a node's request and for a preview."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from muster_language import PuppetError
from muster_language import Settings as LanguageSettings
from muster_model.groups.classification import Classification, Conflicting
from muster_model.puppet_version import chosen_version
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.state import Fleet
from muster_proto.messages import Failure
from muster_proto.pki.identity import Identity, Role, Trust, check_environment
from muster_proto.runtime.programs import Account
from muster_worker.compiling.records import RequestFailed
from muster_worker.fleet.classifier import classify
from muster_worker.fleet.groups import GroupVersions
from muster_worker.fleet.snapshots import Snapshot
from muster_worker.settings import Settings


class InputSource:
    """Gives the parts of a compile's input that follow from the worker's settings."""

    def __init__(self, settings: Settings, trust: Trust, user: Account | None, groups: GroupVersions) -> None:
        self._settings = settings
        self._trust = trust
        self._user = user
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

    def _classifiers_answer(self, node: str) -> Classification:
        if self._settings.classifier is None:
            return Classification()
        return classify(self._settings.classifier, node, self._settings.classifier_seconds, self._user)

    def language_settings(self, environment: str, snapshot: Snapshot) -> LanguageSettings:
        hiera_config = self._settings.hiera_config
        return LanguageSettings(
            environment=check_environment(environment),
            basemodulepath=snapshot.index.basemodulepath,
            puppet=snapshot.index.puppet or chosen_version(None, self._settings.strict),
            hiera_config=str(hiera_config) if hiera_config else None,
            server_name=self._settings.server_name,
            server_ip=self._settings.server_ip,
        )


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
