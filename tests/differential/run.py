"""Runs the trials, inside the image. Exits with 1 if any shows a difference that `known.py` does not explain."""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.differential.appliers import Muster, Puppet, Run
from tests.differential.comparison import differences, shown
from tests.differential.generators import FAMILIES, draw, schedule
from tests.differential.known import known_reason
from tests.differential.roots import fresh_root
from tests.support.chroot import PROJECT

DEBIANS_MODULES = "/usr/share/puppet/modules"


class Result(NamedTuple):
    """A run of each side, and what then differed."""

    puppet: Run
    muster: Run
    differences: dict
    is_second_run: bool = False
    later: "Result | None" = None
    """Where they disagree, how things stand after a further run of Puppet alone."""

    @property
    def agrees(self):
        return not self.differences and self.puppet.outcome == self.muster.outcome

    def __str__(self):
        lines = ["in the second run:"] if self.is_second_run else []
        for name, run in (("puppet", self.puppet), ("muster", self.muster)):
            messages = dict.fromkeys(each.partition("\n")[0][:200] for each in run.messages)
            lines.append(f"{name}: {run.outcome} {' | '.join(messages)}")
        lines += [f"{path}: {shown(*sides)}" for path, sides in self.differences.items()]
        return "\n".join(lines)


def compare(trial, puppet, muster, lent):
    with fresh_root(Path("/run/puppet-side"), lent) as left, fresh_root(Path("/run/muster-side"), lent) as right:
        for root in (left, right):
            root.run("\n".join(trial.setup))
        result = Result(puppet.apply(left, trial), muster.apply(right, trial), differences(left, right))
        if result.agrees and result.muster.outcome == "changed":
            # muster must settle, unless Puppet does not either.
            again = muster.apply(right, trial)
            if again.outcome != "unchanged":
                result = Result(puppet.apply(left, trial), again, differences(left, right), is_second_run=True)
        if result.agrees:
            return result
        return result._replace(later=Result(puppet.apply(left, trial), result.muster, differences(left, right)))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.differential")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first trial")
    parser.add_argument("--family", action="append", choices=FAMILIES)
    parser.add_argument("--only", nargs="+", metavar="FAMILY:SEED", help="run just these trials")
    parser.add_argument("--modules", action="append", default=[])
    options = parser.parse_args()

    modulepath = [*options.modules, DEBIANS_MODULES]
    lent = sorted({str(PROJECT), sys.prefix, sys.base_prefix, *options.modules} - {"/usr"})
    puppet, muster = Puppet(modulepath), Muster(modulepath)
    families = options.family or [name for name in FAMILIES if name != "yumrepo" or _has_yumrepo(modulepath)]
    verdicts, outcomes = Counter(), Counter()
    for number, name in enumerate(options.only or schedule(families, options.seed, options.trials), 1):
        trial = draw(name)
        result = compare(trial, puppet, muster, lent)
        verdict = "the same" if result.agrees else known_reason(trial, result) or "DIFFERENT"
        verdicts[verdict] += 1
        outcomes[result.puppet.outcome] += 1
        if verdict == "DIFFERENT" or len(options.only or ()) == 1:
            print(f"=== {name}: {verdict}\n{trial}{result}\n")
        if number % 100 == 0:
            print(f"... {number} trials, {verdicts['the same']} the same, {verdicts['DIFFERENT']} unexplained")
    puppet.close()
    print(f"Families: {', '.join(families)}\nPuppet's outcomes: {dict(outcomes)}")
    for verdict, count in verdicts.most_common():
        print(f"{count:6} {verdict}")
    return int("DIFFERENT" in verdicts)


def _has_yumrepo(modulepath):
    """Debian does not package this module."""
    return any(os.path.isdir(f"{folder}/yumrepo_core") for folder in modulepath)


if __name__ == "__main__":
    sys.exit(main())
