"""Trials of file and tidy."""

THINGS = [
    ":",
    ":",
    "echo old >{0}",
    "echo old >{0}; chmod 4750 {0}; chown alice:ops {0}",
    "echo new >{0}; chmod 600 {0}",
    "mkdir {0}",
    "mkdir -m 2770 {0}; echo inner >{0}/inner",
    "ln -s /srv/file {0}",
    "ln -s /srv/folder {0}",
    "ln -s /srv/nothing {0}",
    "ln /srv/file {0}",
]
SOURCES = "echo source >/srv/file; chmod 640 /srv/file; mkdir -p /srv/folder/sub; echo a >/srv/folder/a"


def access(t, share):
    return t.some(
        share,
        owner=t.rarely(["alice", "root", 1002], "nobody-here", ["bob", "alice"], "4242"),
        group=t.rarely(["ops", "root", 2002], "nobody-here", ["dev", "ops"]),
        mode=t.rarely(["0644", "600", "2755", "u=rw,go=r", "g+w", "a+X", "o-rwx"], 644, "999", ["0644", "0600"]),
    )


def file(t):
    t.shell(SOURCES)
    t.shell(t.choice(THINGS).format("/srv/it"))
    maker = t.pick(
        {},
        {"content": t.pick("new\n", "")},
        {"content": "new\n", **t.some(0.4, validate_cmd=t.pick("/bin/grep new %", "/bin/false"))},
        {"source": t.pick("/srv/file", "file:///srv/file", "/srv/folder", ["/srv/nothing", "/srv/file"], "/srv/none")},
        {"source": "/srv/file", "source_permissions": t.pick("use", "use_when_creating")},
        {"target": t.pick("/srv/file", "/srv/folder", "nothing")},
    )
    options = t.some(
        0.15,
        force=t.rarely([True], "Yes", "sure"),
        replace=False,
        links="follow",
        backup=t.pick(".bak", True, False, "puppet"),
        checksum=t.pick("md5", "sha256lite"),
    )
    ensure = t.rarely([None, "file", "present", "absent", "directory", "link"], "/srv/file", False)
    path = t.rarely(["/srv/it"], "/srv//it/", "/srv/missing/it", "srv/it")
    t.declare(
        "file", path, ensure=ensure, **maker, **options, **access(t, 0.3), **t.some(0.03, staging_location="/mnt")
    )


def populate(t, top):
    t.shell(f"mkdir -p {top}; cd {top}")
    for command in (
        "echo 1 >a.conf",
        "echo 2 >b.log; touch -d '10 days ago' b.log",
        "echo 3 >.hidden",
        "mkdir -p sub/deep; echo 4 >sub/c.log; echo 5 >sub/deep/d.conf",
        "mkdir empty; touch -d '10 days ago' empty",
        "head -c 3000 /dev/zero | tr '\\0' x >big.log",
        "ln -s /srv/folder link",
    ):
        t.shell(command, 0.6)


def tree(t):
    t.shell(SOURCES)
    if t.chance(0.9):
        populate(t, "/srv/it")
    maker = t.pick(
        {}, {}, {"source": "/srv/other"}, {"source": ["/srv/folder", "/srv/other"]}, {"target": "/srv/other"}
    )
    if maker:
        populate(t, "/srv/other")
    options = t.some(
        0.25,
        recurselimit=t.pick(0, 1, 2),
        ignore=t.pick("*.log", ["sub", ".*"]),
        sourceselect="all",
        backup=t.pick(False, "puppet"),
    )
    options |= t.some(0.5, purge=True, force=True) | t.some(0.05, links="follow", max_files=3, replace=False)
    ensure = t.pick("directory", "directory", "directory", None, "absent")
    t.declare("file", "/srv/it", ensure=ensure, recurse=t.rarely([True], "remote", False), **maker, **options)
    t.resources[0].parameters |= access(t, 0.2)
    if t.chance(0.3):
        t.declare("file", t.pick("/srv/it/a.conf", "/srv/it/sub", "/srv/it/sub/c.log"), **t.some(0.5, mode="0700"))


def tidy(t):
    t.shell(SOURCES)
    populate(t, "/srv/it")
    options = t.some(
        0.4,
        matches=t.pick("*.log", ["*.conf", "e*"], "*", "[ab].*"),
        age=t.rarely(["1w", "2d", "0", "30d"], "30", 5, "1y"),
        size=t.rarely(["1k", "2", "1m"], "100", "1x"),
        rmdirs=True,
    )
    # Reading a folder changes its atime, so that clock would make the two sides race.
    path = t.rarely(["/srv/it"], "/srv/it/", "/srv/it/link", "/srv/it/b.log", "/srv/none")
    t.declare("tidy", path, recurse=t.pick(True, True, 1, "inf", None), type="mtime", **options)
    if t.chance(0.3):
        t.declare("file", t.pick("/srv/it/b.log", "/srv/it/sub"))
