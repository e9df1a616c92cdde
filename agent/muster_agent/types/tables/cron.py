"""The cron type: one job of a user's crontab."""

import os
import pwd
import re
from collections.abc import Hashable, Iterator
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Name, Resource, ResourceType
from muster_agent.types.observed import Observed
from muster_agent.types.tables.crontab import TIME_FIELDS, Item, is_variable, job_text, parse_crontab
from muster_agent.types.tables.entry import Fields, entry_changes, is_wanted, one_line

SPECIALS = ("reboot", "yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly", "absent")
LIMITS = {"minute": (0, 59), "hour": (0, 23), "monthday": (1, 31), "month": (1, 12), "weekday": (0, 7)}
WORDS = {
    "month": "january february march april may june july august september october november december",
    "weekday": "sunday monday tuesday wednesday thursday friday saturday",
}
SPOOLS = ("/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron")


class CronSpec(NamedTuple):
    name: str
    user: str
    wanted: bool
    fields: Fields


class Cron(ResourceType[CronSpec, Item | None]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._tables: Observed[dict[str, list[Item]]] = Observed(context, dict)
        self._me = pwd.getpwuid(os.geteuid()).pw_name

    def parse(self, resource: Resource) -> CronSpec:
        name = (resource.text("name") or resource.title).strip()
        user = resource.text("user") or resource.text("target") or self._me
        if is_wanted(resource):
            return CronSpec(one_line("the name", name), user, True, _fields(resource))
        try:
            return CronSpec(name, user, False, _fields(resource))
        except ResourceError:
            # What a user has written in a job that is being purged must not stop the run.
            return CronSpec(name, user, False, {})

    def ready(self, spec: CronSpec) -> bool:
        return self.system.which("crontab") is not None

    def identity(self, resource: Resource, spec: CronSpec) -> Hashable:
        return spec.name if spec.user == self._me else (spec.name, spec.user)

    def relations(self, spec: CronSpec) -> list[tuple[str, Name]]:
        return [("require", ("user", spec.user))]

    def observe(self, spec: CronSpec) -> Item | None:
        jobs = [item for item in self._table(spec.user) if item.name]
        named = next((job for job in jobs if job.name == spec.name), None)
        return named or next((job for job in jobs if _is_unmarked_twin(job, spec)), None)

    def plan(self, spec: CronSpec, state: Item | None) -> Iterator[Change]:
        present = dict(state.fields) if state else None
        if present and sorted(present["environment"].split("\n")) == sorted(
            spec.fields.get("environment", "").split("\n")
        ):
            present["environment"] = spec.fields.get("environment", "")
        return entry_changes(present, spec.fields if spec.wanted else None, partial(self._save, spec, state))

    def instances(self) -> Iterator[Resource]:
        spool = next((folder for folder in SPOOLS if os.path.isdir(folder)), "")
        stored = sorted(os.listdir(spool)) if os.access(spool, os.R_OK) else []
        declared = [self.parse(resource) for resource in self.context.declared("cron")]
        titles = set()
        for user in dict.fromkeys([self._me, *stored, *(spec.user for spec in declared)]):
            # An unmarked job that a resource has adopted goes by that resource's name, so that no purge removes it.
            adopted = {job.text: spec.name for spec in declared if spec.user == user and (job := self.observe(spec))}
            for job in self._table(user):
                if name := adopted.get(job.text, job.name):
                    title = f"{name} ({user})" if name in titles else name
                    titles.add(name)
                    yield Resource("cron", title, _parameters(job, user) | ({} if title == name else {"name": name}))

    def _table(self, user: str) -> list[Item]:
        tables = self._tables.get()
        if user not in tables:
            tables[user] = parse_crontab(self._read(user))
        return tables[user]

    def _read(self, user: str) -> str:
        try:
            pwd.getpwnam(user)
        except KeyError:
            return ""
        if not self.system.which("crontab"):
            return ""
        done = self.system.run(self._crontab(user, "-l"))
        # Taking any other failure for an empty table would wipe the user's jobs at the next write.
        if done.status and not re.search("no crontab|No such file", done.stderr):
            raise ResourceError(f"the crontab of {user} cannot be read: {done.stderr.strip()}")
        return "" if done.status else done.stdout

    def _crontab(self, user: str, argument: str) -> list[str]:
        return ["crontab", argument] if user == self._me else ["crontab", "-u", user, argument]

    def _save(self, spec: CronSpec, old: Item | None) -> None:
        items = parse_crontab(self._read(spec.user))
        texts = [item.text for item in items if item != old]
        if spec.wanted:
            fields = (old.fields if old else {}) | spec.fields
            if "command" not in fields:
                raise ResourceError("a new job needs a command")
            texts.insert(items.index(old) if old and old in items else len(texts), job_text(spec.name, fields))
        self.system.run(self._crontab(spec.user, "-"), input="".join(f"{text}\n" for text in texts), check=True)


def _is_unmarked_twin(job: Item, spec: CronSpec) -> bool:
    """A job that someone wrote by hand is adopted, rather than run twice."""
    same = all(job.fields[name] == value for name, value in spec.fields.items() if name != "environment")
    return not job.marked and "command" in spec.fields and same and not spec.name.startswith("unmanaged-")


def _parameters(job: Item, user: str) -> dict[str, object]:
    parameters: dict[str, object] = {"ensure": "present", "user": user}
    for name, value in job.fields.items():
        if value not in ("", "*"):
            parameters[name] = value.split("\n") if name == "environment" else value
    return parameters


def _fields(resource: Resource) -> Fields:
    fields = {name: _time(resource, name) for name in TIME_FIELDS if resource.texts(name)}
    if special := resource.choice("special", SPECIALS, ""):
        fields["special"] = "" if special == "absent" else special
    timed = any(fields.get(name, "*") != "*" for name in TIME_FIELDS)
    if timed and fields.setdefault("special", ""):
        raise ResourceError("a job cannot have both special and a time")
    if command := (resource.text("command") or "").strip():
        fields["command"] = one_line("command", command)
    if "environment" in resource.parameters:
        variables = [one_line("environment", each) for each in resource.texts("environment") if each != "absent"]
        if not all(map(is_variable, variables)):
            raise ResourceError("each entry of environment must have the form NAME=value")
        fields["environment"] = "\n".join(variables)
    return fields


def _time(resource: Resource, field: str) -> str:
    return ",".join(_time_part(field, part) for text in resource.texts(field) for part in text.split(","))


def _time_part(field: str, part: str) -> str:
    lowest, highest = LIMITS[field]
    if part in ("*", "absent"):
        return "*"
    if re.fullmatch(r"(\*|\w+-\w+)(/\d+)?", part) or (part.isdecimal() and lowest <= int(part) <= highest):
        return part
    for number, word in enumerate(WORDS.get(field, "").split(), lowest):
        if part.lower() in (word, word[:3]):
            return str(number)
    raise ResourceError(f"{field} must be from {lowest} to {highest}, a range or a step, not {part!r}")
