"""The rpm, yum and dnf providers."""

from collections.abc import Sequence

from muster_agent.errors import ResourceError
from muster_agent.resource import Context
from muster_agent.types.observed import Observed
from muster_agent.types.package.provider import Installed, PackageSpec, Provider
from muster_agent.types.package.versions import compare_rpm, is_range

FORMAT = r"%{NAME} %{ARCH} %|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE}\n"
REPOSITORY_OPTIONS = ("--enablerepo", "--disablerepo", "--disableexcludes")
UPDATES_ON_OFFER = 100


class Rpm(Provider):
    tool = "rpm"
    parameters = frozenset({"allow_virtual", "install_only", "install_options", "uninstall_options"})

    def __init__(self, context: Context, command: str | None) -> None:
        super().__init__(context, None)
        self._other_names: dict[str, Installed] = {}

    def list_packages(self) -> dict[str, Installed]:
        packages: dict[str, Installed] = {}
        self._other_names = {}
        for name, architecture, version in self._rows("-qa", check=True):
            for table, key in ((packages, name), (self._other_names, f"{name}.{architecture}")):
                table[key] = Installed((*table.get(key, Installed()).versions, version))
        return packages

    def _rows(self, *arguments: str, check: bool = False) -> list[list[str]]:
        done = self.system.run(["rpm", "--nosignature", "--nodigest", "--qf", FORMAT, *arguments], check=check)
        return [] if done.status else [row for line in done.stdout.splitlines() if len(row := line.split()) == 3]

    def query(self, spec: PackageSpec) -> Installed:
        if found := self.packages.get().get(spec.name) or self._other_names.get(spec.name):
            return found
        # rpm also knows a package as name-version, and by what it provides.
        rows = self._rows("-q", spec.name) if any(map(str.isdecimal, spec.name)) else []
        if not rows and spec.allow_virtual is not False and spec.ensure[0] not in ("absent", "purged"):
            rows = self._rows("-q", "--whatprovides", spec.name)
        return Installed(tuple(row[2] for row in rows))

    def compare(self, left: str, right: str) -> int:
        return compare_rpm(left, right)

    def satisfies(self, version: str, wanted: str) -> bool:
        stem, _, last = wanted.rpartition(".")
        return super().satisfies(version, stem if last in ("noarch", "x86_64", "i686", "aarch64") else wanted)

    def latest(self, spec: PackageSpec) -> str | None:
        return next((row[2] for row in self._rows("-qp", self.required_source(spec), check=True)), None)

    def install(self, specs: Sequence[PackageSpec]) -> None:
        for spec in specs:
            mode = ["-U", "--oldpackage"] if self.query(spec).versions and not spec.install_only else ["-i"]
            self.run_for(spec, "rpm", *mode, *spec.install_options, self.required_source(spec))

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        self.run_for(spec, "rpm", *spec.uninstall_options, "-e", "--allmatches", spec.name)


class Yum(Rpm):
    tool = "yum"

    def __init__(self, context: Context, command: str | None) -> None:
        super().__init__(context, command)
        self._updates: dict[tuple[str, ...], Observed[dict[str, str]]] = {}

    def latest(self, spec: PackageSpec) -> str | None:
        if spec.source:
            return super().latest(spec)
        options = self._repositories(spec)
        updates = self._updates.setdefault(options, Observed(self.context, lambda: self._list_updates(options)))
        return updates.get().get(spec.name)

    def _repositories(self, spec: PackageSpec) -> tuple[str, ...]:
        options = spec.install_options
        return tuple(
            option
            for before, option in zip(("", *options), options, strict=False)
            if option.startswith(REPOSITORY_OPTIONS) or before in REPOSITORY_OPTIONS
        )

    def _list_updates(self, options: tuple[str, ...]) -> dict[str, str]:
        done = self.system.run([self.tool, "-q", *options, "check-update"])
        if done.status not in (0, UPDATES_ON_OFFER):
            raise ResourceError(f"{self.tool} check-update exited with {done.status}: {done.stderr.strip()[-2000:]}")
        updates: dict[str, str] = {}
        for name, version in _listed(done.stdout.partition("\nObsoleting")[0]):
            updates |= {name: version, name.rpartition(".")[0]: version}
        return updates

    def install(self, specs: Sequence[PackageSpec]) -> None:
        actions: dict[str, list[str]] = {}
        for spec in specs:
            action, target = self._step(spec)
            actions.setdefault(action, []).append(target)
        for action, targets in actions.items():
            self.run_for(specs[0], self.tool, "-y", *specs[0].install_options, action, *targets)
        # yum exits with 0 when it finds only some of the packages, or another version.
        self.packages.forget()
        for spec in specs:
            versions = self.query(spec).versions
            if not any(not spec.version or self.satisfies(version, spec.version) for version in versions):
                raise ResourceError(f"{self.tool} did not install {spec.name} {spec.version or ''}".strip())

    def _step(self, spec: PackageSpec) -> tuple[str, str]:
        present = () if spec.install_only else self.query(spec).versions
        if spec.source:
            return "install", spec.source
        if not spec.version:
            return "upgrade" if present else "install", spec.name
        version = spec.version
        if is_range(version):
            command = [self.tool, "-q", *self._repositories(spec), "list", "--showduplicates", spec.name]
            version = self.best(spec, [each for _, each in _listed(self.system.run(command).stdout)])
        name, _, architecture = spec.name.rpartition(".")
        qualified = architecture in ("noarch", "x86_64", "i686", "aarch64", "ppc64le", "s390x")
        target = f"{name}-{version}.{architecture}" if qualified else f"{spec.name}-{version}"
        if not present:
            return "install", target
        return "downgrade" if all(self.compare(each, version) > 0 for each in present) else "upgrade", target

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        # Only a purge may take with it the packages that depend on this one.
        if purge:
            self.run_for(spec, self.tool, "-y", *spec.uninstall_options, "remove", spec.name)
        else:
            super().remove(spec, purge)


class Dnf(Yum):
    tool = "dnf"


def _listed(output: str) -> list[tuple[str, str]]:
    """The `name.arch` and version in each row of a listing, in which a long name pushes the rest onto the next line."""
    rows = (line.split() for line in output.replace("\n ", " ").splitlines())
    return [(row[0], row[1]) for row in rows if len(row) == 3 and "." in row[0] and "-" in row[1]]
