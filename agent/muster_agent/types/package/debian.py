"""The dpkg and apt providers."""

import re
from collections.abc import Sequence

from muster_agent.errors import ResourceError
from muster_agent.resource import Context
from muster_agent.types.observed import Observed
from muster_agent.types.package.provider import Installed, PackageSpec, Provider
from muster_agent.types.package.versions import compare_debian, is_range

UNATTENDED = {"DEBIAN_FRONTEND": "noninteractive", "APT_LISTBUGS_FRONTEND": "none", "APT_LISTCHANGES_FRONTEND": "none"}
WORKING = ("installed", "triggers-awaited", "triggers-pending")
FORMAT = r"${Status}\t${Package}\t${Architecture}\t${Version}\t${Provides}\n"


class Dpkg(Provider):
    tool = "dpkg"
    holds = True

    def __init__(self, context: Context, command: str | None) -> None:
        super().__init__(context, None)
        self._other_names: dict[str, Installed] = {}
        self._virtual: dict[str, Installed] = {}

    def list_packages(self) -> dict[str, Installed]:
        packages: dict[str, Installed] = {}
        self._other_names, self._virtual = {}, {}
        for line in self.system.run(["dpkg-query", "-W", "--showformat", FORMAT], check=True).stdout.splitlines():
            status, name, architecture, version, provides = line.split("\t")
            selection, _, state = status.split()
            found = Installed((version,) if state in WORKING else (), selection == "hold", state != "not-installed")
            self._other_names[f"{name}:{architecture}"] = found
            if found.versions or name not in packages:
                packages[name] = found
            if found.versions and provides:
                self._virtual |= {each.split()[0]: found for each in provides.split(",")}
        return packages

    def query(self, spec: PackageSpec) -> Installed:
        found = self.packages.get().get(spec.name) or self._other_names.get(spec.name, Installed())
        if not found.versions and spec.allow_virtual and spec.ensure[0] not in ("absent", "purged"):
            return self._virtual.get(spec.name, found)
        return found

    def compare(self, left: str, right: str) -> int:
        return compare_debian(left, right)

    def latest(self, spec: PackageSpec) -> str | None:
        return self._run("dpkg-deb", "--field", self.required_source(spec), "Version").strip()

    def install(self, specs: Sequence[PackageSpec], again: bool = False) -> None:
        for spec in specs:
            self._preseed(spec)
            self._run("dpkg", self._configuration(spec), *spec.install_options, "-i", self.required_source(spec))

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        self._run("dpkg", *spec.uninstall_options, "--purge" if purge else "--remove", spec.name)

    def hold(self, spec: PackageSpec, held: bool) -> None:
        selection = f"{spec.name} {'hold' if held else 'install'}\n"
        self.system.run(["dpkg", "--set-selections"], input=selection, check=True)

    def _configuration(self, spec: PackageSpec) -> str:
        return "--force-confold" if spec.keep_configuration else "--force-confnew"

    def _preseed(self, spec: PackageSpec) -> None:
        if spec.responsefile and self.system.stat(spec.responsefile, follow=True):
            self._run("debconf-set-selections", spec.responsefile)

    def _run(self, *command: str) -> str:
        return self.system.run(command, environment=UNATTENDED, check=True).stdout


class Apt(Dpkg):
    tool = "apt"

    def __init__(self, context: Context, command: str | None) -> None:
        super().__init__(context, command)
        self._candidates = Observed(context, self._list_candidates)

    def _list_candidates(self) -> dict[str, str]:
        """One query for all that the catalog keeps at the latest version, since apt-cache is slow to start."""
        wanted = (each for each in self.context.declared("package") if each.parameters.get("ensure") == "latest")
        return self._policy([name for each in wanted if type(name := each.parameters.get("name", each.title)) is str])

    def _policy(self, names: Sequence[str]) -> dict[str, str]:
        listing = self._run("apt-cache", "policy", "--", *names) if names else ""
        return dict(re.findall(r"(?m)^(\S+):\n\s+Installed: .*\n\s+Candidate: (\S+)", listing))

    def latest(self, spec: PackageSpec) -> str | None:
        if spec.source:
            return super().latest(spec)
        found = self._candidates.get().get(spec.name) or next(iter(self._policy([spec.name]).values()), None)
        return None if found == "(none)" else found

    def install(self, specs: Sequence[PackageSpec], again: bool = False) -> None:
        first = specs[0]
        self._preseed(first)
        options = ["-o", f"DPkg::Options::={self._configuration(first)}"]
        if any(spec.version for spec in specs):
            options.append("--allow-downgrades")
        if again:
            options.append("--reinstall")
        self._apt_get(*options, *first.install_options, "install", *map(self._target, specs))

    def _target(self, spec: PackageSpec) -> str:
        if spec.source or not spec.version:
            return spec.source or self._plain_name(spec)
        if not is_range(spec.version):
            return f"{spec.name}={spec.version}"
        rows = (line.split("|") for line in self._run("apt-cache", "madison", spec.name).splitlines())
        return f"{spec.name}={self.best(spec, [row[1].strip() for row in rows if len(row) > 2])}"

    def _plain_name(self, spec: PackageSpec) -> str:
        if spec.name.endswith("-"):
            raise ResourceError(f"apt would take {spec.name} as an order to remove {spec.name[:-1]}")
        return spec.name

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        self._preseed(spec)
        self._apt_get(*spec.uninstall_options, "purge" if purge else "remove", spec.name)

    def _apt_get(self, *arguments: str) -> None:
        # Unattended upgrades often hold the lock for a while.
        self._run("apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=120", *arguments)
