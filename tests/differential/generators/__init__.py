"""Draws trials. Each family has a generator, which fills in a `Trial` for one or a few types."""

import random

from tests.differential.generators import accounts, commands, files, packages, tables, text
from tests.differential.trial import Trial

FAMILIES = {
    "file": (files.file, 14),
    "tree": (files.tree, 8),
    "tidy": (files.tidy, 5),
    "file_line": (text.file_line, 8),
    "ini_setting": (text.ini_setting, 8),
    "concat": (text.concat, 8),
    "host": (tables.host, 6),
    "mount": (tables.mount, 6),
    "cron": (tables.cron, 6),
    "ssh_authorized_key": (tables.ssh_authorized_key, 6),
    "sshkey": (tables.sshkey, 4),
    "yumrepo": (tables.yumrepo, 5),
    "user": (accounts.user, 6),
    "group": (accounts.group, 3),
    "exec": (commands.exec_, 5),
    "service": (commands.service, 2),
    "markers": (commands.markers, 2),
    "apt": (packages.apt, 2.5),
    "pip_and_gem": (packages.pip_and_gem, 0.3),
}
"""With the weight of each, which is low for those whose tools are slow."""


def schedule(families, first_seed, count):
    weights = [FAMILIES[family][1] for family in families]
    seeds = range(first_seed, first_seed + count)
    return [f"{random.Random(seed).choices(families, weights)[0]}:{seed}" for seed in seeds]


def draw(name):
    """The same name always gives the same trial."""
    family, _, seed = name.partition(":")
    trial = Trial(family, int(seed))
    FAMILIES[family][0](trial)
    subject = trial.resources[0].ref
    if trial.chance(0.25):
        trial.declare("exec", "subscriber", command="/bin/touch /srv/notified", refreshonly=True, subscribe=subject)
    if trial.chance(0.3 if family in ("service", "mount", "exec", "ini_setting") else 0.03):
        trial.declare("exec", "notifier", command="/bin/touch /srv/once", creates="/srv/once", notify=subject)
    trial.noop = trial.chance(0.05)
    return trial
