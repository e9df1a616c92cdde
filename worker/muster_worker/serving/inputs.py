"""Gathers what a compile needs, the same way for a node's request and for a preview."""

from collections.abc import Iterator
from contextlib import contextmanager

from muster_language import PuppetError
from muster_language import Settings as LanguageSettings
from muster_model.puppet_version import chosen_version
from muster_proto.errors import Refused, Unavailable
from muster_proto.messages import Failure
from muster_proto.pki.identity import Identity, Role, Trust, check_environment
from muster_proto.runtime.programs import Account
from muster_worker.compiling.records import RequestFailed
from muster_worker.fleet.classifier import Classification, classify
from muster_worker.fleet.snapshots import Snapshot
from muster_worker.settings import Settings


class InputSource:
    """Gives the parts of a compile's input that follow from the worker's settings."""

    def __init__(self, settings: Settings, trust: Trust, user: Account | None) -> None:
        self._settings = settings
        self._trust = trust
        self._user = user

    def node(self, certificate: bytes) -> Identity:
        """The node that a gateway or the orchestrator speaks for."""
        identity = self._trust.identify(certificate)
        if identity.role is not Role.NODE:
            raise Refused(f"{identity.name} is not a node")
        return identity

    @property
    def has_classifier(self) -> bool:
        return self._settings.classifier is not None

    def classification(self, node: str) -> Classification:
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


@contextmanager
def as_failure() -> Iterator[None]:
    """Turns each expected fault into `RequestFailed`."""
    try:
        yield
    except PuppetError as error:
        raise RequestFailed(Failure.CODE, str(error)) from None
    except Refused as error:
        raise RequestFailed(Failure.REFUSED, str(error)) from None
    except Unavailable as error:
        raise RequestFailed(Failure.UNAVAILABLE, str(error)) from None
