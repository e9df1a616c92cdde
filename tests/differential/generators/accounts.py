"""Trials of user and group. The image has alice, who is in ops, and bob, and the group dev."""


def user(t):
    t.shell("mkdir /srv/www; touch /srv/www/index; useradd -u 1003 -M -d /srv/www web", 0.5)
    t.shell("mkdir /home/new", 0.2)
    options = t.some(
        0.22,
        uid=t.rarely([1001, "1500", 1002], "one", [1500, 1001]),
        gid=t.rarely(["ops", 2002, ["nothing", "dev"]], "nothing", 4242),
        groups=t.rarely(["dev", ["ops", "dev"], []], "nothing", "ops,dev", ""),
        membership="inclusive",
        comment=t.rarely(["A B", "", "Zoë"], "Team: ops", "a\nb"),
        home=t.rarely(["/home/new", "/home/alice/", "/srv/www"], "relative"),
        managehome=t.pick(True, True, False),
        shell=t.rarely(["/bin/bash", "/usr/sbin/nologin"], "/no/shell", "bash", ""),
        password=t.rarely(["$6$hash", "!", "*"], "", "a:b"),
    )
    options |= t.some(
        0.08,
        password_max_age=t.rarely([30, "-1"], "never"),
        password_min_age=1,
        password_warn_days="3",
        expiry=t.rarely(["2040-01-02", "absent"], "soon"),
        system=True,
        allowdupe=True,
        forcelocal=True,
        roles=["admin"],
    )
    name = t.rarely(["alice", "web", "new", "dev"], "Bad:name")
    t.declare("user", name, ensure=t.pick(None, "present", "present", "absent"), **options)
    if t.chance(0.08):
        t.declare("resources", "user", purge=True, **t.some(0.4, unless_uid=[1002], unless_system_user=1001))


def group(t):
    options = t.some(0.3, gid=t.rarely([2001, "2500", 2002], "one", [2500, 2001]), system=True)
    options |= t.some(0.15, members=t.pick(["bob"], ["alice"], ["new"], []), auth_membership=True, allowdupe=True)
    t.declare("group", t.pick("ops", "alice", "staff2"), ensure=t.pick(None, "present", "absent"), **options)
    if t.chance(0.2):
        t.declare("user", "new", ensure="present", **t.some(0.5, gid="staff2", groups=["ops"]))
