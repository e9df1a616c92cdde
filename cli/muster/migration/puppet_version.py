"""Finds out which version of Puppet a user is moving from."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Final

import click

from muster_model.puppet_version import DEFAULT_VERSION, RELEASES
from muster_proto.runtime.programs import run_program

PACKAGED_PROGRAMS: Final = "/opt/puppetlabs/bin"
ANSWER_SECONDS: Final = 30


def find_puppet_version(saved_facts: Iterable[Mapping[str, Any]] = (), *, may_ask: bool = True) -> int:
    """From the nodes' facts, from this host's Puppet, or from the user. It says which, on standard error."""
    # No agent is newer than its server, so the newest tells the most.
    agents = (_nearest(facts.get("puppetversion") or facts.get("clientversion")) for facts in saved_facts)
    if version := max(filter(None, agents), default=None):
        reason = "the nodes' facts name it"
    elif version := _installed():
        reason = "it is installed here"
    elif may_ask and sys.stdin.isatty() and sys.stderr.isatty():
        question = "Which version of Puppet is your code for? OpenVox is 8"
        choices = click.Choice([str(each) for each in RELEASES])
        return int(click.prompt(question, str(DEFAULT_VERSION), type=choices, err=True))
    else:
        version = DEFAULT_VERSION
        reason = "nothing tells of another"
    click.echo(f"Taking the code to be for Puppet {version}, since {reason}. --puppet chooses.", err=True)
    return version


def _installed() -> int | None:
    program = shutil.which("puppet") or shutil.which("puppet", path=PACKAGED_PROGRAMS)
    if program is None:
        return None
    try:
        answer = run_program([program, "--version"], timeout=ANSWER_SECONDS)
    except OSError:
        return None
    return _nearest(os.fsdecode(answer.stdout))


def _nearest(release: object) -> int | None:
    """The version whose language is nearest to that of a release, such as `6.28.0`."""
    major = re.match(r"([0-9]{1,3})\.", str(release))
    return min(RELEASES, key=lambda version: abs(version - int(major[1]))) if major else None
