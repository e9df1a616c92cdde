"""A store that two teams share. All that is the second team's has the word `rival` in it."""

import hashlib
from contextlib import closing, contextmanager

import httpx

from muster_model.actions import Command
from muster_model.filebucket import BackupName
from muster_model.groups import NODE_GROUPS
from muster_model.runbooks import Invocation
from muster_orchestrator.actions.results import turn_away
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.code import deploys
from muster_orchestrator.code.group_edits import begin_history, edit_groups
from muster_orchestrator.confinement import store_patterns
from muster_orchestrator.filebucket.node_bucket import NodeBucket
from muster_orchestrator.inventory import branch_pins, freezes
from muster_orchestrator.jobs.acting import NewAction, start_action
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job
from muster_orchestrator.runbooks.runs import add_run
from muster_orchestrator.schedules.store import Work, add_schedule
from muster_orchestrator.schedules.timing import Timing
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.plans import add_plan
from muster_orchestrator.store.pushes import add_push
from muster_orchestrator.trust import approvals, audit
from muster_orchestrator.trust.roles import Role, store_role
from muster_orchestrator.trust.sessions import resume_session
from muster_orchestrator.trust.tokens import authenticate, create_token
from tests.support.ledger import Ledger, changed, resource
from tests.support.serving import served

ROLES = [
    Role("watcher", "viewer", groups=("web",)),
    Role("helper", "operator", groups=("web",), tasks=("facts",)),
    Role("coder", "operator", environments=("web*",)),
    Role("lead", "admin", environments=("web*",), groups=("web",), actions=True),
    Role("rival", "admin", environments=("rival",), actions=True),
    Role("root", "admin", actions=True),
]
GROUPS = {
    "web": {"rule": "name = web*", "environment": "web"},
    "rivals": {"rule": "trusted.pp_role = rival", "environment": "rival", "variables": {"word": "rival"}},
}


class Holder(httpx.Client):
    """Sends its token to the API, and has a session of the dashboard."""

    def __init__(self, teams, token):
        super().__init__(base_url=teams.url, trust_env=False, verify=False, timeout=120)
        self.form_key = ""
        if token:
            self.post("/sign-in", data={"token": token})
            self.headers["Authorization"] = f"Bearer {token}"
            self.form_key = teams.read(resume_session, teams.context.cipher, *self.cookies.values()).form_key

    def api(self, method, path, body=None, status=None):
        answer = self.request(method, f"/api/v1{path}", json=body)
        assert answer.status_code == status if status else answer.is_success, answer.text
        return answer.json()


class Teams(Ledger):
    """Of each kind of thing, the web team's comes first and the rivals' second."""

    def __init__(self, context):
        super().__init__(context)
        self.holders = []
        self.write(store_patterns, ["web*", "rival"])
        for role in ROLES:
            self.write(store_role, role, "tester")
        self.enrol("web1")
        self.enrol("rival1", pp_role="rival")
        self.versions = {team: self.deploy_to(team, team)["version"] for team in ("web", "rival")}
        self.set_groups(GROUPS)
        for team, role in (("web", "lead"), ("rival", "rival")):
            self._fill(team, f"{team}1", self.read(authenticate, self.token(role)))
        self.write(create_job, "web1, rival1", ["web1", "rival1"], Options(), "tester")

    def token(self, role, name=None, **more):
        return self.write(create_token, "api", name or role.replace(",", "-"), role, "tester", **more)["token"]

    def holder(self, role, name=None, **more):
        self.holders.append(Holder(self, role and self.token(role, name, **more)))
        return self.holders[-1]

    def deploy_to(self, environment, text):
        change = deploys.Change(environment, self.snapshot({"manifests/site.pp": f"# {text}"}), text, "tester")
        return self.write(deploys.deploy, self.context.cipher, self.context.snapshots, change)

    def set_groups(self, groups):
        self.write(begin_history, "tester")
        edited = self.write(edit_groups, self.context.cipher, groups, replace=True)
        change = deploys.Change(NODE_GROUPS, edited.version, edited.summary, "tester")
        self.write(deploys.deploy, self.context.cipher, self.context.snapshots, change)

    def _fill(self, team, node, caller):
        cipher, version, file = self.context.cipher, self.versions[team], f"File[/{team}]"
        code, facts = {"environment": team, "version": version}, {"role": team, team: True}
        self.compile(node, [resource("File", f"/{team}")], exports=[resource("Host", team)], facts=facts, **code)
        failure = {**changed(f"Exec[{team}]", status="failed"), "message": team}
        self.report(node, "failed", [changed(file, "drift"), failure], **code)
        job = self.write(start_action, cipher, caller, NewAction(node, [node], Command(f"echo {team}")))
        self.write(turn_away, cipher, job, node, "muster/refused", f"printed by {team}")
        self.write(add_plan, team, version, version, source=team, actor=caller.name, total=1, untouched=0)
        self.write(add_push, team, team)
        self.write(freezes.freeze, [node], team, caller.name)
        self.write(branch_pins.pin, [node], team, None, team, caller.name)
        self.write(add_schedule, cipher, caller, Work("run", "", node, b"{}"), Timing(None, "UTC", None, None), 9e9)
        options = {"timeout": 60, "wait": 10, "override_freeze": False}
        self.write(add_run, cipher, caller, Invocation(team), target=node, options=options, key=None, **code)
        need = approvals.Need("code", team, version, "", f"Deploy to {team}")
        self.write(approvals.add_request, cipher, caller, need, kind="deploy", request={}, plan=None)
        self.write(audit.record, caller.name, "deploy", team)
        name = BackupName("sha256", hashlib.sha256(team.encode()).hexdigest(), f"/{team}")
        self.write(lambda connection: NodeBucket(connection, cipher, node).store(name, team.encode(), 0))


@contextmanager
def teams_in(context):
    teams = Teams(context)
    with served(context) as teams.url:
        try:
            yield teams
        finally:
            for holder in teams.holders:
                holder.close()


@contextmanager
def two_teams(folder, **settings):
    with closing(bootstrap(Settings(state_dir=folder / "state", **settings))) as context, teams_in(context) as teams:
        yield teams
