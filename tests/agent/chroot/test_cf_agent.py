"""The example promise module, under Debian's cf-agent and under muster."""

import shutil

import pytest

from muster_agent.promises.protocol import LIBRARY
from tests.support.chroot import PROJECT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

POLICY = """
promise agent git { path => "/cf/git.py"; interpreter => "/usr/bin/python3"; }
body classes outcome {
  promise_kept => { "was_kept" }; promise_repaired => { "was_repaired" }; repair_failed => { "was_failed" };
}
bundle agent main {
  git: "/srv/cf" %s classes => outcome;
  reports:
    was_kept:: "outcome: kept";
    was_repaired:: "outcome: repaired";
}
"""
COMMIT = "git -C /origin add . && git -C /origin -c user.name=Test -c user.email=test@example.com commit -m next"
# What happens first, the attributes, whether it is a dry run, the outcome, and what the checkout then holds.
STEPS = [
    (f"git init /origin && echo one >/origin/file && {COMMIT} && git -C /origin tag v1", {}, True, "not repaired", ""),
    ("true", {}, False, "repaired", "one"),
    ("true", {}, False, "kept", "one"),
    (f"echo two >/origin/file && {COMMIT}", {}, False, "repaired", "two"),
    ("echo edited | tee /srv/cf/file /srv/muster/file", {"version": "v1"}, False, "not repaired", "edited"),
    ("true", {"version": "v1", "force": "true"}, False, "repaired", "one"),
    ("true", {"version": "no-such-tag"}, False, "not repaired", "one"),
    ("true", {"force": "perhaps"}, False, "not repaired", "one"),
]


def under_cf_agent(debian, attributes, dry):
    debian.write("/cf/policy.cf", POLICY % attributes)
    said = debian.run(f"cf-agent --no-lock {'--dry-run' * dry} --file /cf/policy.cf", status=None)
    return next((outcome for outcome in ("kept", "repaired") if f"outcome: {outcome}" in said), "not repaired")


def under_muster(debian, attributes, dry):
    debian.write("/code/manifests/site.pp", f"git {{ '/srv/muster': {attributes} }}")
    options = f"--code /code --node a --vardir /state --detailed-exitcodes {'--noop' * dry}"
    said = debian.muster(f"apply {options}; echo $?")
    return (
        "not repaired"
        if "would change" in said
        else {"0": "kept", "2": "repaired", "4": "not repaired"}[said.split()[-1]]
    )


def test_both_agents_give_the_same_outcomes(debian):
    debian.run("apt-get -qy install cfengine3")
    example = PROJECT / "examples/promise-modules/git_promise"
    shutil.copytree(example, debian.root / "code/modules/git_promise")
    shutil.copytree(example / "lib/muster/promises", debian.root / "cf")
    shutil.copy(f"{LIBRARY}/cfengine.py", debian.root / "cf")
    for script, extra, dry, outcome, content in STEPS:
        debian.run(script)
        attributes = "".join(f'{name} => "{value}", ' for name, value in {"repository": "/origin", **extra}.items())
        assert [agent(debian, attributes, dry) for agent in (under_cf_agent, under_muster)] == [outcome] * 2, attributes
        assert debian.run("cat /srv/cf/file /srv/muster/file 2>&-", status=None).split() == content.split() * 2
