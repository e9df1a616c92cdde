"""Trials of the types that keep an entry in a table, and of purging them."""


def purge(t, type_name):
    if t.chance(0.2):
        t.declare("resources", type_name, purge=True)


def host(t):
    lines = ["10.0.0.1 aa", "10.0.0.2\tbb  b1 b2 # why", "::2 aa", "# note", "", "10.0.0.3 cc", " 10.0.0.4 dd", "odd"]
    t.write("/etc/hosts", "127.0.0.1 localhost\n" + t.lines(lines, 4))
    target = "/srv/hosts" if t.chance(0.25) else None
    if target and t.chance(0.8):
        t.write(target, t.lines(["10.0.0.5 ee", "10.0.0.6 printer", "10.0.0.1 aa"], 3))
    for name in t.sample(["aa", "bb", "dd", "ee", "new.example.com"], t.pick(1, 1, 2)):
        options = t.some(
            0.3,
            ensure=t.pick("absent", "present"),
            host_aliases=t.rarely(["b1", ["b2", "b1"], []], "a b", ""),
            comment=t.rarely(["why", "", "a # b"], "a\nb"),
        )
        ip = t.rarely(["10.0.0.1", "10.0.0.9", "::2"], None, "192.168.001.010", "1.2.3", ["10.0.0.8", "10.0.0.2"])
        t.declare("host", t.rarely([name], name, "bad-"), ip=ip, target=target, **options)
    purge(t, "host")


def mount(t):
    t.shell("mkdir /mnt/a /mnt/b; ln -s a /mnt/link")
    own = ["tmpfs /mnt/a tmpfs size=1m 0 0", "tmpfs\t/mnt/a/\ttmpfs\tro\t0\t2", "tmpfs /mnt/a tmpfs defaults"]
    others = ["# note", "", "tmpfs  /mnt/b  tmpfs  defaults  0 0", "tmpfs /mnt/link tmpfs size=1m 0 0"]
    t.write("/etc/fstab", t.lines(own, 1) + t.lines(others, 3))
    t.shell("mount -t tmpfs -o size=1m tmpfs /mnt/a", 0.5)
    options = t.some(0.2, dump=t.rarely([0, 1], 2), remounts=False, atboot=True) | t.some(0.2, **{"pass": 2})
    t.declare(
        "mount",
        t.pick("/mnt/a", "/mnt/a", "/mnt/a", "/mnt/a/", "/mnt/link", "/mnt/none"),
        ensure=t.rarely(["mounted", "unmounted", "present", "absent"], "defined", None),
        device=t.rarely(["tmpfs"], None, ["other", "tmpfs"], "my disk"),
        fstype=t.rarely(["tmpfs"], None, ""),
        options=t.rarely(["size=1m", "size=2m", "ro", None], "a b", "no-such-option"),
        **options,
    )
    t.shell("echo kept >/mnt/a/data")


def cron(t):
    jobs = [
        "# Puppet Name: a\n5 4 * * * old",
        "# Puppet Name: b\nA=1\nB=2\n@daily job",
        "# Puppet Name: c\n# 1 1 * * * off\n*/5 1,2 * * 1 job",
        "5  4 * * * by hand",
        "# note",
        "",
    ]
    for user in ("root", "alice"):
        if t.chance(0.6):
            t.write(f"/srv/{user}.tab", t.lines(["MAILTO=me"], 1) + t.lines(jobs, 4))
            t.shell(f"crontab -u {user} /srv/{user}.tab")
    options = t.some(
        0.25,
        ensure=t.pick("absent", "absent", "present"),
        minute=t.rarely([5, "05", "*/5", [0, 30], "*", "absent"], 60, "0,30"),
        hour=t.pick(4, [1, 2], "1-3"),
        weekday=t.rarely(["Mon", "sunday", 7], "mon-fri"),
        environment=t.rarely(["A=1", ["B=2", "A=1"], "absent", []], "A=1\nB=2", "A=1\n", "nothing"),
        user=t.rarely(["alice"], "nobody-here"),
    )
    options |= t.some(0.1, special=t.rarely(["daily", "reboot", "absent"], "often"), month="jan", monthday=1)
    t.declare("cron", t.pick("a", "b", "c", "new"), command=t.rarely(["job", "old", " by hand "], None), **options)
    purge(t, "cron")


def ssh_authorized_key(t):
    lines = [
        "ssh-rsa AAAA me",
        "ssh-rsa BBBB me",
        'no-pty,from="a,b" ssh-ed25519 CCCC my key',
        "ssh-rsa DDDD",
        "# note",
    ]
    target = t.pick(None, None, "/srv/keys/alice")
    path = target or "/home/alice/.ssh/authorized_keys"
    folder = path.rpartition("/")[0]
    if t.chance(0.85):
        t.shell(f"mkdir {folder}")
        t.shell(f"chown alice {folder}", 0.4 if target else 0.9)
        if t.chance(0.85):
            t.write(path, t.lines(lines, 4))
            t.shell(f"chown alice:ops {path}", 0.8)
            t.shell(f"chmod {t.pick(400, 600, 666)} {path}", 0.3)
    t.declare(
        "ssh_authorized_key",
        t.pick("me", "me", "my key", "new"),
        ensure=t.pick(None, None, "present", "absent"),
        user=t.rarely(["alice"], "root", "nobody-here", None),
        type=t.rarely(["rsa", "ssh-ed25519"], None, "ssh-odd"),
        key=t.rarely(["AAAA", "BBBB", "CCCC"], None, "A A"),
        options=t.rarely([None, None, "no-pty", ["no-pty", 'from="a,b"'], []], "a,b", "absent"),
        target=target,
        **t.some(0.15, drop_privileges=False),
    )
    if t.chance(0.25):
        t.declare("user", "alice", purge_ssh_keys=t.pick(True, path, ["~/.ssh/authorized_keys"]))
    purge(t, "ssh_authorized_key")


def sshkey(t):
    lines = [
        "aa ssh-rsa AAAA",
        "aa,a1,a2  ssh-ed25519 BBBB",
        "bb ssh-rsa CCCC root@bb",
        "# note",
        "|1|x|y ssh-rsa DDDD",
    ]
    target = "/srv/known" if t.chance(0.2) else None
    if t.chance(0.85):
        t.write(target or "/etc/ssh/ssh_known_hosts", t.lines(lines + t.rarely([[]], ["@revoked * ssh-rsa EEEE"]), 4))
    name, kind = t.pick("aa", "aa", "bb", "new"), t.rarely(["ssh-rsa", "ssh-ed25519", "rsa"], "ssh-odd")
    title, naming = t.pick((f"{name}@{kind}", {}), (name, {"type": kind}), ("it", {"name": name, "type": kind}))
    options = t.some(0.3, ensure=t.pick("absent", "present"), host_aliases=t.rarely(["a1", ["a1", "a2"], []], "a,b"))
    # Puppet knows a key by its name and type, so that is what other resources must refer to.
    t.declare("anchor", "after", require=f"Sshkey[{title}]" if "@" in title and kind != "rsa" else None)
    t.declare("sshkey", title, key=t.rarely(["AAAA", "BBBB", "CCCC"], None), target=target, **naming, **options)
    purge(t, "sshkey")


def yumrepo(t):
    options = [
        "name = Old",
        "enabled=1",
        "gpgcheck=True",
        "baseurl=http://a.test/\n  http://b.test/",
        "# note",
        "odd=1",
    ]
    t.shell("mkdir /etc/yum.repos.d")
    t.write("/etc/yum.conf", "[main]\n" + t.lines(["keepcache=0", "[zz]\nname=Z"], 2))
    for path, names in t.pick({}, {"aa": ["aa"], "bb": ["bb"]}, {"both": ["aa", "bb"]}).items():
        t.write(f"/etc/yum.repos.d/{path}.repo", "".join(f"[{name}]\n{t.lines(options, 4)}" for name in names))
        t.shell(f"chmod 600 /etc/yum.repos.d/{path}.repo", 0.1)
    given = t.some(
        0.3,
        ensure=t.pick("absent", "present"),
        descr=t.pick("Old", "New one", "absent"),
        baseurl=t.rarely(["http://a.test/$basearch", "http://a.test/\n  http://b.test/", "absent"], "a.test"),
        enabled=t.rarely([1, "0", True, "no", "absent"], "maybe", "True"),
        gpgcheck=t.pick(1, True),
    )
    given |= t.some(
        0.08,
        target=t.pick("other", "/etc/yum.repos.d/both.repo", "/srv/x.repo"),
        proxy=t.pick("_none_", "", "http://p.test:3128"),
        priority=t.pick(-1, "high"),
        password="secret",
        exclude=["a*", "b*"],
        metadata_expire=t.pick("1d", "soon"),
    )
    t.declare("yumrepo", t.pick("aa", "aa", "zz", "new"), **given)
    purge(t, "yumrepo")
