"""The dpkg and apt providers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from muster_agent.errors import ResourceError
from muster_agent.resource import Context
from muster_agent.types.observed import Observed
from muster_agent.types.package.provider import Installed, PackageSpec, Provider
from muster_agent.types.package.versions import compare_debian, is_range
from muster_model.globs import matches_any

WORKING = ("installed", "triggers-awaited", "triggers-pending")
FORMAT = r"${Status}\t${Package}\t${Architecture}\t${Version}\t${Provides}\n"
SOURCES_LIST = "/etc/apt/sources.list"


class Dpkg(Provider):
    """Installs `.deb` files."""

    tool = "dpkg"
    parameters = frozenset({"allow_virtual", "configfiles", "mark"})
    takes_versions = False
    unattended: ClassVar = {
        "DEBIAN_FRONTEND": "noninteractive",
        "APT_LISTBUGS_FRONTEND": "none",
        "APT_LISTCHANGES_FRONTEND": "none",
    }

    def __init__(self, context: Context, command: str | None) -> None:
        super().__init__(context, None)
        self._by_architecture: dict[str, Installed] = {}
        self._provider_of: dict[str, str] = {}

    def list_packages(self) -> dict[str, Installed]:
        packages: dict[str, Installed] = {}
        self._by_architecture, self._provider_of = {}, {}
        for line in self.system.run(["dpkg-query", "-W", "--showformat", FORMAT], check=True).stdout.splitlines():
            status, name, architecture, version, provides = line.split("\t")
            selection, _, state = status.split()
            found = Installed((version,) if state in WORKING else (), selection == "hold", state != "not-installed")
            self._by_architecture[f"{name}:{architecture}"] = found
            if found.versions or name not in packages:
                packages[name] = found
            if found.versions and provides:
                for each in provides.split(","):
                    self._provider_of.setdefault(each.split()[0], name)
        return packages

    def real_name(self, spec: PackageSpec) -> str:
        """With `allow_virtual`, a name that no package has stands for the installed one that provides it."""
        if spec.allow_virtual and spec.name not in self.packages.get():
            return self._provider_of.get(spec.name, spec.name)
        return spec.name

    def query(self, spec: PackageSpec) -> Installed:
        packages, name = self.packages.get(), self.real_name(spec)
        if "*" in name:
            return next((found for each, found in packages.items() if matches_any([name], each)), Installed())
        return packages.get(name) or self._by_architecture.get(name, Installed())

    def compare(self, left: str, right: str) -> int:
        return compare_debian(left, right)

    def latest(self, spec: PackageSpec) -> str | None:
        return self.run_for(spec, "dpkg-deb", "--field", self.required_source(spec), "Version").strip()

    def install(self, specs: Sequence[PackageSpec]) -> None:
        for spec in specs:
            source = self.required_source(spec)
            with self._released([spec]):
                self.run_for(spec, "dpkg", self._configuration(spec), "-i", source)

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        self.run_for(spec, "dpkg", "--purge" if purge else "--remove", self.real_name(spec))

    def mark(self, spec: PackageSpec) -> None:
        self._select([self.real_name(spec)], "hold" if spec.mark == "hold" else "install")

    @contextmanager
    def _released(self, specs: Sequence[PackageSpec]) -> Iterator[None]:
        """Lifts the packages' holds for an install. Even if it fails, they then get the mark that they should have."""
        held = [spec for spec in specs if self.query(spec).held]
        to_release = [self.real_name(spec) for spec in held]
        to_hold = [self.real_name(spec) for spec in specs if spec.mark == "hold" or (spec in held and not spec.mark)]
        self._select(to_release, "install")
        try:
            yield
        finally:
            self._select(to_hold, "hold")

    def _select(self, packages: Sequence[str], selection: str) -> None:
        if packages:
            lines = "".join(f"{name} {selection}\n" for name in packages)
            self.system.run(["dpkg", "--set-selections"], input=lines, check=True)

    def _configuration(self, spec: PackageSpec) -> str:
        return "--force-confold" if spec.keep_configuration else "--force-confnew"


class Apt(Dpkg):
    """Installs from Debian repositories."""

    tool = "apt"
    parameters = Dpkg.parameters | {"allowcdrom", "install_options", "responsefile"}
    takes_versions = True

    def __init__(self, context: Context, command: str | None) -> None:
        super().__init__(context, command)
        self._candidates = Observed(context, self._list_candidates)

    def _list_candidates(self) -> dict[str, str]:
        """One query for all that the catalog keeps at the latest version, since apt-cache is slow to start."""
        wanted = [each for each in self.context.declared("package") if each.parameters.get("ensure") == "latest"]
        names = [each.parameters.get("name", each.title) for each in wanted]
        return self._policy([name for name in names if type(name) is str])

    def _policy(self, names: Sequence[str]) -> dict[str, str]:
        listing = self.system.run(["apt-cache", "policy", "--", *names], check=True).stdout if names else ""
        return dict(re.findall(r"(?m)^(\S+):\n\s+Installed: .*\n\s+Candidate: (\S+)", listing))

    def latest(self, spec: PackageSpec) -> str | None:
        if spec.source:
            offered = super().latest(spec)
            is_newer = offered and all(self.compare(offered, each) > 0 for each in self.query(spec).versions)
            return offered if is_newer else None
        name = self.real_name(spec)
        offered = self._candidates.get().get(name) or next(iter(self._policy([name]).values()), None)
        return None if offered == "(none)" else offered

    def install(self, specs: Sequence[PackageSpec]) -> None:
        first = specs[0]
        self._preseed(first)
        self._refuse_cdrom(first)
        options = ["-o", f"DPkg::Options::={self._configuration(first)}"]
        if first.version:
            options += ["--allow-downgrades", "--allow-change-held-packages"]
        targets = [self._target(spec) for spec in specs]
        with self._released(specs):
            self._apt_get(first, *options, *first.install_options, "install", *targets)
        if first.source and first.version:
            self.packages.forget()
            if not any(self.satisfies(each, first.version) for each in self.query(first).versions):
                raise ResourceError(f"{first.source} is not version {first.version} of {first.name}")

    def _target(self, spec: PackageSpec) -> str:
        name = self.real_name(spec)
        if spec.source:
            return spec.source
        if not spec.version:
            if name.endswith("-"):
                raise ResourceError(f"apt would take {name} as an order to remove {name[:-1]}")
            return name
        if not is_range(spec.version):
            return f"{name}={spec.version}"
        rows = (line.split("|") for line in self.run_for(spec, "apt-cache", "madison", name).splitlines())
        return f"{name}={self.best(spec, [row[1].strip() for row in rows if len(row) > 2])}"

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        self._preseed(spec)
        options = ["--allow-change-held-packages"] if self.query(spec).held else []
        self._apt_get(spec, *options, "purge" if purge else "remove", self.real_name(spec))

    def mark(self, spec: PackageSpec) -> None:
        super().mark(spec)
        # As with any package that Puppet has changed, `apt autoremove` is to leave it.
        self.run_for(spec, "apt-mark", "manual", self.real_name(spec))

    def _preseed(self, spec: PackageSpec) -> None:
        if spec.responsefile and self.system.stat(spec.responsefile, follow=True):
            self.run_for(spec, "debconf-set-selections", spec.responsefile)

    def _refuse_cdrom(self, spec: PackageSpec) -> None:
        if not spec.allow_cdrom and re.search(r"(?m)^[^#\n]*cdrom:", self.system.read_text(SOURCES_LIST) or ""):
            raise ResourceError(f"{SOURCES_LIST} names a CD, for which apt would wait; allowcdrom => true lets it")

    def _apt_get(self, spec: PackageSpec, *arguments: str) -> None:
        # Unattended upgrades often hold the lock for a while.
        self.run_for(spec, "apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=120", *arguments)
