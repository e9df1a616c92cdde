"""Makes a catalog's Deferred calls in a session of the language, which is started only if there is one to make."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from muster_agent.engine.secrets import RunSecrets
from muster_agent.engine.settings import RunSettings
from muster_agent.errors import ResourceError
from muster_agent.machine.deadline import in_time
from muster_agent.machine.system import System
from muster_language import Block, PuppetError, Sensitive, Value, resolve_deferred


class Resolver:
    """Makes one run's Deferred calls, and notes the secrets that pass through them."""

    def __init__(
        self,
        settings: RunSettings,
        facts: Mapping[str, Any],
        secrets: RunSecrets,
        log: Callable[[str, str], None],
        system: System,
    ) -> None:
        self._system = system
        self._settings = settings
        self._facts = facts
        self._secrets = secrets
        self._log = log
        self._stack = ExitStack()
        self._session: Any = None
        self._secrets_handled = 0

    def close(self) -> None:
        self._stack.close()

    def resolve(self, value: Value) -> Value:
        """Whatever was made from a secret comes back Sensitive, even if a call on the way unwrapped it."""
        before = self._secrets_handled
        result = resolve_deferred(value, self.call)
        return Sensitive(result) if self._secrets_handled > before and type(result) is not Sensitive else result

    def call(self, name: str, arguments: list[Value]) -> Value:
        self._note(arguments)
        before = self._secrets_handled
        session = self._open()
        session.add_secrets(self._secrets)
        try:
            result = in_time(self._system, f"the call of {name}", lambda: session.call(name, arguments))
        except PuppetError as error:
            raise ResourceError(self._secrets.blank(str(error))) from None
        finally:
            for level, text in session.take_messages():
                self._log(level, text)
        self._note(result)
        if self._secrets_handled > before:
            self._secrets.add_value(result)
        return result

    def _note(self, value: Value) -> None:
        self._secrets_handled += self._secrets.unwrap(value)[1] or self._secrets.held_by(value)

    def _vault_lookup(self, scope: Any, arguments: list[Value], block: Block | None) -> Value:
        from muster_agent.deferred.vault import vault_lookup

        secret = vault_lookup(arguments, os.environ)
        self._note(secret)
        return secret

    @cached_property
    def _vault_module(self) -> Callable[[list[Value]], Sensitive]:
        from muster_agent.deferred.vault_module import ModuleLookup

        return ModuleLookup(self._settings.modulepath, self._settings.identity, os.environ, self._log)

    def _vault_module_lookup(self, scope: Any, arguments: list[Value], block: Block | None) -> Value:
        secret = self._vault_module(arguments)
        self._note(secret)
        return secret

    def _open(self) -> Any:
        if self._session is None:
            import tempfile

            from muster_language import Compiler, FolderTree, Node, Settings

            settings = self._settings
            root = settings.code or self._stack.enter_context(tempfile.TemporaryDirectory(prefix="muster-code-"))
            functions = {"muster::vault_lookup": self._vault_lookup, "vault_lookup::lookup": self._vault_module_lookup}
            compiler = self._stack.enter_context(Compiler(functions))
            environment = compiler.environment(
                FolderTree(root, settings.modulepath),
                Settings(settings.environment, settings.modulepath, settings.puppet),
            )
            self._session = self._stack.enter_context(environment.session(Node(settings.node, self._facts)))
        return self._session
