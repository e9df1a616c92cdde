"""The yumrepo type: one repository's section in the configuration of yum or dnf."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.files import Entry
from muster_agent.resource import Change, Context, Resource
from muster_agent.types.native import NativeType
from muster_agent.types.observed import Observed
from muster_agent.types.tables.entry import Fields, ensure_of, wanted_fields
from muster_agent.types.tables.repo_file import Section, new_section, parse_sections, sections_text
from muster_agent.types.tables.yumrepo_options import OPTIONS, SECRETS, option_value
from muster_language import Sensitive

YUM_CONF = "/etc/yum.conf"
FOLDERS = ("/etc/yum.repos.d", "/etc/yum/repos.d")
_MODE = 0o644
_FIRST_WITH_TARGET = (2, 0, 0)


class RepoSpec(NamedTuple):
    """A yumrepo resource's parameters."""

    name: str
    ensure: str
    target: str | None
    options: dict[str, list[str | None]]
    """The values that will do for each, of which the first is written. None is for an option that is left out."""


class Repo(NamedTuple):
    """A repository as it is configured."""

    path: str
    options: Fields


class Yumrepo(NativeType[RepoSpec, Repo | None]):
    """A repository of RPM packages."""

    parameters = ("ensure", "provider", "target", *OPTIONS)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._repos = Observed(context, self._list_repos)
        major = str(context.facts.get("os", {}).get("release", {}).get("major", ""))
        self._uses_dnf = major.isdecimal() and int(major) >= 8

    def inert_for(self, resource: Resource) -> Mapping[str, str]:
        return {} if self.release >= _FIRST_WITH_TARGET else {"target": "yumrepo_core uses it from 2.0.0"}

    def parse(self, resource: Resource) -> RepoSpec:
        options = {
            name: [option_value(name, value, self._uses_dnf) for value in values]
            for name, values in wanted_fields(resource, OPTIONS).items()
        }
        target = resource.text("target") if self.release >= _FIRST_WITH_TARGET else None
        name = resource.text("name") or resource.title
        return RepoSpec(name, ensure_of(resource, OPTIONS), None if target == "absent" else target, options)

    def observe(self, spec: RepoSpec) -> Repo | None:
        found = self._repos.get().get(spec.name, [])
        if len(found) > 1:
            raise ResourceError(f"the repository is defined more than once, in {found[0].path} and {found[1].path}")
        return found[0] if found else None

    def plan(self, spec: RepoSpec, state: Repo | None) -> Iterator[Change]:
        save = cache(partial(self._save, spec, state))
        if state is None:
            if spec.ensure == "present":
                yield Change("ensure", "absent", "present", save)
        elif spec.target and state.path != self._path_for(spec):
            if spec.ensure == "present":
                yield Change("target", state.path, self._path_for(spec), save)
        elif spec.ensure == "absent":
            yield Change("ensure", "present", "absent", partial(self._remove, spec.name, state.path))
        else:
            for name, value in _differences(spec, state.options).items():
                previous = state.options.get(_key(name))
                if name in SECRETS:
                    yield Change(name, Sensitive(previous), Sensitive(value), save)
                else:
                    yield Change(name, previous, value, save)

    def watched(self, spec: RepoSpec) -> list[str]:
        return [repo.path for repo in self._repos.get().get(spec.name, ())]

    def instances(self) -> Iterator[Resource]:
        for name, repos in self._repos.get().items():
            options = repos[0].options
            given = {option: options[_key(option)] for option in OPTIONS if _key(option) in options}
            yield Resource("yumrepo", name, {"ensure": "present", **given}, frozenset(SECRETS))

    def purgeable(self) -> list[Resource]:
        return [Resource("yumrepo", name, {}) for name in self._repos.get()]

    def _sections(self, path: str) -> list[Section]:
        return parse_sections(self.system.read_text(path) or "")

    def _folders(self) -> list[str]:
        main = next((each.options() for each in self._sections(YUM_CONF) if each.name == "main"), {})
        folders = main["reposdir"].replace(",", " ").split() if "reposdir" in main else FOLDERS
        return [folder for folder in folders if os.path.exists(folder)]

    def _list_repos(self) -> dict[str, list[Repo]]:
        paths = [path for folder in self._folders() for path in sorted(glob.glob(f"{glob.escape(folder)}/*.repo"))]
        repos: dict[str, list[Repo]] = {}
        for path in filter(os.path.isfile, dict.fromkeys([YUM_CONF, *paths])):
            for section in self._sections(path):
                if section.name and section.name != "main":
                    repos.setdefault(section.name, []).append(Repo(path, section.options()))
        return repos

    def _path_for(self, spec: RepoSpec) -> str:
        """The file for a new repository. yum would not read one outside its own folders."""
        folders = self._folders()
        if not folders:
            return YUM_CONF
        if spec.target is None:
            return os.path.join(folders[-1], f"{spec.name}.repo")
        folder, name = os.path.split(spec.target)
        return os.path.join(folder if folder in folders else folders[-1], name.removesuffix(".repo") + ".repo")

    def _save(self, spec: RepoSpec, old: Repo | None) -> None:
        if spec.name == "main" or not re.fullmatch(r"[^\]/\r\n]+", spec.name):
            raise ResourceError(f"{spec.name!r} cannot be the name of a repository")
        path = old.path if old and not spec.target else self._path_for(spec)
        sections = self._sections(path)
        if old and old.path != path:
            sections += [each for each in self._sections(old.path) if each.name == spec.name]
        elif old is None:
            sections.append(new_section(spec.name))
        section = next(each for each in sections if each.name == spec.name)
        for name, value in _differences(spec, section.options()).items():
            if value and re.search(r"\n(?![ \t]+\S)", value):
                raise ResourceError(f"each further line of {name} must be indented, and not be blank")
            section.set(_key(name), value)
        self._write(path, sections)
        if old and old.path != path:
            self._remove(spec.name, old.path)

    def _remove(self, name: str, path: str) -> None:
        rest = [each for each in self._sections(path) if each.name != name]
        if self.release >= _FIRST_WITH_TARGET and not any(each.name for each in rest):
            self.system.remove(path)
        else:
            self._write(path, rest)

    def _write(self, path: str, sections: list[Section]) -> None:
        self.system.edit(path, sections_text(sections), _MODE)
        with Entry(path, follow=True) as entry:
            entry.set_access(_MODE)


def _key(name: str) -> str:
    return "name" if name == "descr" else name


def _differences(spec: RepoSpec, present: Fields) -> dict[str, str | None]:
    return {name: values[0] for name, values in spec.options.items() if present.get(_key(name)) not in values}
