"""What differs between two roots, leaving out what means nothing to the programs that read the files."""

import re

_IGNORED = re.compile(
    r"""/(tmp|run|root|var/(cache|log))(/|$)
    | /etc/(\w+-|\.pwd\.lock)$
    | /var/lib/dpkg/(status-old|lock|updates|triggers)
    | .*/__pycache__ | .*\.dist-info/(RECORD|direct_url\.json)$""",
    re.VERBOSE,
)


def differences(puppet, muster):
    """By path, Puppet's and muster's side of each difference."""
    found = {}
    for path in sorted(puppet.touched() | muster.touched()):
        if not _IGNORED.match(path):
            sides = [(access, _meaning(path, text)) for access, text in (puppet.describe(path), muster.describe(path))]
            if sides[0] != sides[1]:
                found[path] = sides
    if puppet.mounts() != muster.mounts():
        found["mounts"] = [puppet.mounts(), muster.mounts()]
    return found


def shown(puppet, muster):
    """The two sides of a difference, without the lines that they share."""
    sides = [str(side).split("\\n") for side in (puppet, muster)]
    own = [
        "\\n".join(line for line in side if line not in other or len(side) < 9) for side, other in (sides, sides[::-1])
    ]
    return f"Puppet left {own[0]:.300}, and muster {own[1]:.300}"


def _meaning(path, text):
    text = re.sub(r"(?m)^# HEADER.*\n", "", text)
    if path.endswith("/hosts"):
        # Puppet writes a tab for an empty list of aliases.
        return re.sub(r"\t+(\t|\n)", r"\1", text)
    if path == "/etc/fstab":
        # Puppet evens out the spacing of every entry, and of a table with none.
        return re.sub(r"[ \t]+", " ", text).rstrip("\n")
    if path.startswith("/var/spool/cron"):
        return _crontab(text)
    return _repositories(text) if path.endswith((".repo", "yum.conf")) else text


def _crontab(text):
    """Puppet evens out every job's spacing, and moves every marker down past comments."""
    text = re.sub(r"\A# DO NOT EDIT.*\n.*\n.*\n", "", text)
    text = re.sub(r"(?m)^(# Puppet Name.*\n(?:\w+=.*\n)*)((?:#(?! Puppet Name).*\n|\n)+)", r"\2\1", text)
    return re.sub(r"[ \t]+", " ", text).rstrip("\n")


def _repositories(text):
    """Puppet evens out every option's spacing, and has its own order for new ones."""
    sections = re.split(r"(?m)^(?=\[)", re.sub(r" *= *", "=", text))
    return [sorted(filter(None, re.split(r"\n(?! )", section))) for section in sections]
