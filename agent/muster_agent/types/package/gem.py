"""The gem provider."""

import re
from collections.abc import Sequence
from functools import cmp_to_key

from muster_agent.types.package.provider import Installed, PackageSpec, Provider
from muster_agent.types.package.versions import compare_gem


class Gem(Provider):
    """Installs Ruby's gems."""

    tool = "gem"
    parameters = frozenset({"command", "install_options", "uninstall_options"})
    purges = False

    def list_packages(self) -> dict[str, Installed]:
        return self._list("--local") if self.system.which(self.program) else {}

    def _list(self, *arguments: str) -> dict[str, Installed]:
        listing = self.system.run([self.program, "list", *arguments], check=True).stdout
        return {
            name: Installed(tuple(each.removeprefix("default: ").split()[0] for each in versions.split(", ")))
            for name, versions in re.findall(r"(?m)^(\S+) \((.+)\)$", listing)
        }

    def compare(self, left: str, right: str) -> int:
        return compare_gem(left, right)

    def latest(self, spec: PackageSpec) -> str | None:
        if path := self._file(spec):
            answer = self.system.run([self.program, "specification", path, "version"], check=True).stdout
            return answer.split()[-1].strip("'")
        offered = self._list("--remote", "--exact", spec.name, *self._server(spec)).get(spec.name, Installed())
        return max(offered.versions, key=cmp_to_key(compare_gem), default=None)

    def install(self, specs: Sequence[PackageSpec]) -> None:
        first, targets = specs[0], map(self._target, specs)
        # The options come last, since those after `--` are for the compiler.
        command = [self.program, "install", "--no-document", *self._server(first), *targets, *first.install_options]
        self.run_for(first, *command)

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        self.run_for(spec, self.program, "uninstall", "--executables", "--all", spec.name, *spec.uninstall_options)

    def _target(self, spec: PackageSpec) -> str:
        name = f"{spec.name}:{spec.version}" if spec.version else spec.name
        return self._file(spec) or name

    def _file(self, spec: PackageSpec) -> str | None:
        path = (spec.source or "").removeprefix("file://")
        return path if path and "://" not in path else None

    def _server(self, spec: PackageSpec) -> list[str]:
        return ["--source", spec.source] if spec.source and not self._file(spec) else []
