"""The cron type: one job of a user's crontab."""

import os
import pwd
import re
from collections.abc import Hashable, Iterator
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Name, Resource
from muster_agent.types.accounts.database import find_user
from muster_agent.types.native import NativeType
from muster_agent.types.observed import Observed
from muster_agent.types.tables.crontab import TIME_FIELDS, Item, is_variable, job_text, parse_crontab
from muster_agent.types.tables.entry import Wanted, ensure_of, entry_changes, require_fields, updated

SPECIALS = ("reboot", "yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly", "absent")
LIMITS = {"minute": (0, 59), "hour": (0, 23), "monthday": (1, 31), "month": (1, 12), "weekday": (0, 7)}
WORDS = {
    "month": "january february march april may june july august september october november december",
    "weekday": "sunday monday tuesday wednesday thursday friday saturday",
}
SPOOLS = ("/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron")
_PROPERTIES = ("command", "environment", "special", "target", "user", *TIME_FIELDS)


class CronSpec(NamedTuple):
    """A cron resource's parameters."""

    name: str
    user: str
    ensure: str
    fields: Wanted


class Cron(NativeType[CronSpec, Item | None]):
    """A job, read and written through the `crontab` command."""

    parameters = ("ensure", "provider", *_PROPERTIES)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._tables: Observed[dict[str, list[Item]]] = Observed(context, dict)
        self._own_user = pwd.getpwuid(os.geteuid()).pw_name

    def parse(self, resource: Resource) -> CronSpec:
        name = (resource.text("name") or resource.title).strip()
        user = resource.text("user") or resource.text("target") or self._own_user
        return CronSpec(name, user, ensure_of(resource, _PROPERTIES), _fields(resource))

    def ready(self, spec: CronSpec) -> bool:
        return self.system.which("crontab") is not None

    def identity(self, resource: Resource, spec: CronSpec) -> Hashable:
        return spec.name if spec.user == self._own_user else (spec.name, spec.user)

    def relations(self, spec: CronSpec) -> list[tuple[str, Name]]:
        return [("require", ("user", spec.user))]

    def observe(self, spec: CronSpec) -> Item | None:
        """The last job with the name, or else one that was written by hand and would otherwise run twice."""
        jobs = [item for item in self._table(spec.user) if item.name]
        named = [job for job in jobs if job.name == spec.name]
        return named[-1] if named else next((job for job in jobs if _is_unmarked_twin(job, spec)), None)

    def plan(self, spec: CronSpec, state: Item | None) -> Iterator[Change]:
        present = state.fields if state else None
        return entry_changes(spec.ensure, present, _in_any_order(spec.fields, state), partial(self._save, spec, state))

    def instances(self) -> Iterator[Resource]:
        titles = set()
        for user, job in self._jobs():
            parameters = _parameters(job, user)
            if job.name in titles:
                yield Resource("cron", f"{job.name} ({user})", parameters | {"name": job.name})
            else:
                yield Resource("cron", str(job.name), parameters)
            titles.add(job.name)

    def purgeable(self) -> Iterator[Resource]:
        """As in Puppet, a name that the catalog has is spared in every user's table."""
        declared = [self.parse(resource) for resource in self.context.declared("cron")]
        names = {spec.name for spec in declared}
        adopted = [(spec.user, self.observe(spec)) for spec in declared]
        for user, job in self._jobs():
            if job.name not in names and (user, job) not in adopted:
                title = job.name if user == self._own_user else f"{job.name} ({user})"
                yield Resource("cron", str(title), {"name": job.name, "user": user})

    def _jobs(self) -> Iterator[tuple[str, Item]]:
        """Every user's."""
        spool = next((folder for folder in SPOOLS if os.path.isdir(folder)), "")
        stored = sorted(os.listdir(spool)) if os.access(spool, os.R_OK) else []
        for user in dict.fromkeys([self._own_user, *stored]):
            yield from ((user, item) for item in self._table(user) if item.name)

    def _table(self, user: str) -> list[Item]:
        tables = self._tables.get()
        if user not in tables:
            tables[user] = parse_crontab(self._read(user))
        return tables[user]

    def _read(self, user: str) -> str:
        if not find_user(self.system, user) or not self.system.which("crontab"):
            return ""
        done = self.system.run(self._crontab(user, "-l"))
        # Taking any other failure for an empty table would wipe the user's jobs at the next write.
        if done.status and not re.search("no crontab|No such file", done.stderr):
            raise ResourceError(f"the crontab of {user} cannot be read: {done.stderr.strip()}")
        return "" if done.status else done.stdout

    def _crontab(self, user: str, argument: str) -> list[str]:
        return ["crontab", argument] if user == self._own_user else ["crontab", "-u", user, argument]

    def _save(self, spec: CronSpec, old: Item | None) -> None:
        items = parse_crontab(self._read(spec.user))
        texts = [item.text for item in items]
        new = [] if spec.ensure == "absent" else [_new_job(spec, old)]
        places = [number for number, item in enumerate(items) if item == old]
        if old and places:
            texts[places[-1] : places[-1] + 1] = [*old.comments(), *new]
        else:
            texts += new
        self.system.run(self._crontab(spec.user, "-"), input="".join(f"{text}\n" for text in texts), check=True)


def _new_job(spec: CronSpec, old: Item | None) -> str:
    fields = updated(old.fields if old else {}, _in_any_order(spec.fields, old))
    require_fields(fields, "command")
    if re.search(r"[\r\n]", spec.name + fields["command"]):
        raise ResourceError("a line break in the name or the command would start another job")
    if not all(map(is_variable, fields.get("environment", "").splitlines())):
        raise ResourceError("each line of environment must have the form NAME=value")
    return job_text(spec.name, fields)


def _in_any_order(wanted: Wanted, job: Item | None) -> Wanted:
    """Lets the job's variables do if they are the wanted ones in another order."""
    if job is None or "environment" not in wanted:
        return wanted
    present = job.fields["environment"]
    if sorted(present.split("\n")) != sorted(wanted["environment"][0].split("\n")):
        return wanted
    return wanted | {"environment": [present]}


def _is_unmarked_twin(job: Item, spec: CronSpec) -> bool:
    same = all(job.fields[name] in values for name, values in spec.fields.items() if name != "environment")
    return not job.marked and "command" in spec.fields and same


def _parameters(job: Item, user: str) -> dict[str, object]:
    parameters: dict[str, object] = {"ensure": "present", "user": user}
    for name, value in job.fields.items():
        if name == "environment" and value:
            parameters[name] = value.split("\n")
        elif name in TIME_FIELDS and "," in value:
            parameters[name] = value.split(",")
        elif value not in ("", "*"):
            parameters[name] = value
    return parameters


def _fields(resource: Resource) -> Wanted:
    fields: Wanted = {}
    for field in TIME_FIELDS:
        if parts := resource.texts(field):
            fields[field] = [",".join(_time_part(field, part) for part in parts)]
    is_timed = any(values != ["*"] for values in fields.values())
    special = resource.choice("special", SPECIALS, "")
    if is_timed and special not in ("", "absent"):
        raise ResourceError("a job cannot have both special and a time")
    if is_timed or special:
        fields["special"] = ["" if special == "absent" else special]
    if command := (resource.text("command") or "").strip():
        fields["command"] = [command]
    if "environment" in resource.parameters:
        entries = [each.split("\n") for each in resource.texts("environment") if each != "absent"]
        if not all(any(map(is_variable, lines)) for lines in entries):
            raise ResourceError("each entry of environment must have the form NAME=value")
        fields["environment"] = ["\n".join(line for lines in entries for line in lines if line.strip())]
    return fields


def _time_part(field: str, part: str) -> str:
    lowest, highest = LIMITS[field]
    if part in ("*", "absent"):
        return "*"
    if re.fullmatch(r"\*/\d+|\d+-\d+(/\d+)?", part) or (part.isdecimal() and lowest <= int(part) <= highest):
        return part
    for number, word in enumerate(WORDS.get(field, "").split(), lowest):
        if part.lower() in (word, word[:3]):
            return str(number)
    raise ResourceError(f"{field} must be from {lowest} to {highest}, a range, a step or a list of those, not {part!r}")
