"""The pip providers."""

import json
import re
from collections.abc import Sequence
from typing import ClassVar

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from muster_agent.errors import ResourceError
from muster_agent.types.package.provider import Installed, PackageSpec, Provider
from muster_agent.types.package.versions import is_range


class Pip(Provider):
    """Installs Python's packages."""

    tool = "pip"
    parameters = frozenset({"command", "install_options"})
    purges = False
    unattended: ClassVar = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", "LC_ALL": "C.UTF-8"}

    def list_packages(self) -> dict[str, Installed]:
        if not self.system.which(self.program):
            return {}
        done = self.system.run([self.program, "list", "--format=json"], environment=self.unattended, check=True)
        try:
            listed = json.loads(done.stdout.partition("\n")[0])
        except ValueError:
            raise ResourceError(f"{self.program} list printed no JSON") from None
        return {canonicalize_name(each["name"]): Installed((each["version"],)) for each in listed}

    def query(self, spec: PackageSpec) -> Installed:
        return self.packages.get().get(canonicalize_name(spec.name.partition("[")[0]), Installed())

    def compare(self, left: str, right: str) -> int:
        try:
            return (Version(left) > Version(right)) - (Version(left) < Version(right))
        except InvalidVersion:
            return (left > right) - (left < right)

    def satisfies(self, version: str, wanted: str) -> bool:
        if not is_range(wanted):
            return self.compare(version, wanted) == 0
        try:
            return SpecifierSet(wanted).contains(version, prereleases=True)
        except (InvalidSpecifier, InvalidVersion):
            raise ResourceError(f"{wanted!r} is not a range of versions, such as '>=1.2,<2'") from None

    def latest(self, spec: PackageSpec) -> str | None:
        # A dry run takes the same options as the install, which `pip index` does not.
        target = spec.source or spec.name
        plan = self._pip(spec, "install", "--dry-run", "--no-deps", "--upgrade", *spec.install_options, target)
        found = re.search(r"(?m)^Would install \S+-(\S+)$", plan)
        return found[1] if found else None

    def install(self, specs: Sequence[PackageSpec]) -> None:
        first = specs[0]
        options = ["--upgrade"] if first.ensure[0] == "latest" else []
        self._pip(first, "install", "-q", *options, *first.install_options, *map(self._target, specs))

    def _target(self, spec: PackageSpec) -> str:
        if spec.source and re.match(r"(git|hg|svn|bzr)\+", spec.source):
            revision = f"@{spec.version}" if spec.version else ""
            return f"{spec.source}{revision}#egg={spec.name}"
        if spec.source or not spec.version:
            return spec.source or spec.name
        return spec.name + spec.version if is_range(spec.version) else f"{spec.name}=={spec.version}"

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        self._pip(spec, "uninstall", "-y", "-q", spec.name)

    def _pip(self, spec: PackageSpec, *arguments: str) -> str:
        return self.run_for(spec, self.program, *arguments)


class Pip3(Pip):
    """pip, under the name that it has where Python 2 is also installed."""

    tool = "pip3"
