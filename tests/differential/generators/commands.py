"""Trials of exec and service, and of the types that only shape a run."""

SCRIPT = '#!/bin/sh\necho "$# $* $PWD $(id -un):$(id -gn) $(umask) [$A] [$HOME]" >>/srv/open/ran\nexit ${STATUS:-0}\n'
INIT_SCRIPT = """#!/bin/sh
### BEGIN INIT INFO
# Provides: it
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in
  status) test -e /srv/running; exit;;
  start) test -e /srv/broken && exit 1; touch /srv/running;;
  stop) rm /srv/running;;
esac
echo $1 >>/srv/actions
"""


def exec_(t):
    t.shell("mkdir -m 777 /srv/open")
    t.write("/srv/open/job", SCRIPT)
    t.shell("chmod 755 /srv/open/job; touch /srv/open/ran; chmod 666 /srv/open/ran", 0.95)
    commands = ["/srv/open/job a  b", "job 'a b'", "./job", "A=2 /srv/open/job", ["/srv/open/job", "a b"], "job; job"]
    options = t.some(
        0.7, path=t.pick("/srv/open:/bin", ["/bin", "/srv/open"], "/bin"), cwd=t.rarely(["/srv/open"], "/no")
    )
    options |= t.some(
        0.13,
        creates=t.rarely(["/srv/open/made", "/srv/open", ["/no", "/srv"]], "relative"),
        unless=t.pick("/bin/true", "/bin/false", ["/bin/false", "/bin/true"], "/no/guard"),
        onlyif=t.pick("/bin/true", "/bin/false", [["/bin/test", "-e", "/srv"]]),
        refreshonly=t.rarely([True], "yes"),
        refresh="/srv/open/job refreshed",
        environment=t.rarely(["A=1", ["A=1", "STATUS=3"], "HOME=/x"], "A"),
        returns=t.pick(3, [0, 3], "0"),
        tries=t.rarely([2], 0),
        user=t.rarely(["alice", 1002], "nobody-here"),
        group="dev",
        umask=t.rarely(["077"], "9"),
        provider="shell",
    )
    t.declare("exec", "it", command=t.choice(commands), **options)


def service(t):
    t.write("/etc/init.d/it", INIT_SCRIPT)
    t.shell("chmod 755 /etc/init.d/it")
    t.shell("touch /srv/running", 0.5)
    t.shell("touch /srv/broken", 0.1)
    options = t.some(
        0.25, hasrestart=t.pick(True, False), restart="/etc/init.d/it reload", status="test -e /srv/running"
    )
    provider = "debian"
    options |= t.some(0.4, enable=t.pick(True, False))
    t.declare("service", "it", provider=provider, ensure=t.rarely(["running", "stopped", True, None], "up"), **options)


def markers(t):
    t.declare("anchor", "it", **t.some(0.5, require="Notify[message]"))
    t.declare("notify", "message", **t.some(0.4, message=t.pick("text", 1, ["a", "b"]), schedule="when", noop=True))
    timetable = t.some(
        0.4,
        period=t.rarely(["daily", "never"], "often"),
        range=t.rarely(["0:00 - 23:59:59"], "25 - 26", "2"),
        repeat=t.pick(1, 2),
        periodmatch=t.pick("number", "distance"),
        weekday=t.rarely([list("0123456")], "Someday"),
    )
    t.declare("schedule", "when", **timetable)
    t.shell("echo old >/srv/it")
    t.declare("filebucket", "bucket", path=t.rarely(["/var/cache/bucket"], "relative"))
    t.declare("file", "/srv/it", content="new", backup=t.rarely(["bucket"], "other"), **t.some(0.5, schedule="when"))
