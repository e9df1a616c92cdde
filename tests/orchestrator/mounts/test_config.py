import pytest

from muster_orchestrator.mounts.config import read_conf
from muster_proto.errors import Forbidden, Refused
from tests.support.repos import write_files


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "fileserver.conf").write_bytes(text.encode())
        return read_conf(tmp_path / "fileserver.conf")

    return read


def may_read(mount, node):
    try:
        mount.own_part(node)
    except Forbidden:
        return False
    return True


def test_the_file_is_read_as_people_save_it(read):
    conf = read("\ufeff# ours\r\n[a-b] # note\r\n\tpath /srv/a b  # note\r\n allow *\r\n[plugins]\r\n allow *")
    assert ({name: mount.path for name, mount in conf.mounts.items()}, conf.notes) == ({"a-b": "/srv/a b"}, [])
    assert read("").mounts == {}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[a]\npath = /srv", "conf:2: expected"),
        ("[a]\npath /srv\nallow_ip 10.0.0.0/8", "conf:3: expected"),
        ("path /srv", "conf:1: `path` must come after"),
        ("[a]\npath /srv\n[a]", "conf:3: the mount a is defined twice"),
        ("[a]\npath srv", "conf:2: the path of the mount a must be absolute"),
        ("[a]\nallow *", "the mount a has no path"),
        ("[a]\npath /srv\ndeny web*", "conf:3: cannot deny 'web\\*'"),
        ("[a]\npath /srv\ndeny /(/", "conf:3: cannot deny"),
    ],
)
def test_a_bad_line_is_refused_by_its_place(read, text, words):
    with pytest.raises(Refused, match=words):
        read(text)


@pytest.mark.parametrize(
    ("lines", "allowed"),
    [
        ("", "a.x.com b.x.com c.y.com"),
        ("allow *.x.com", "a.x.com b.x.com"),
        ("allow *.X.com\ndeny *", "a.x.com b.x.com"),
        ("deny *.x.com\nallow *\nallow a.x.com", "a.x.com c.y.com"),
        ("deny a.x.com, c.y.com", "b.x.com"),
        ("allow a.x.com\ndeny a.x.com", ""),
        ("allow /^[ac]{1,2}\\./\ndeny *.y.com", "a.x.com"),
        ("allow *\ndeny /^a/", "b.x.com c.y.com"),
    ],
)
def test_the_closest_rule_decides_who_may_read(read, lines, allowed):
    mount = read(f"[m]\npath /srv\n{lines}").mounts["m"]
    assert [node for node in ("a.x.com", "b.x.com", "c.y.com") if may_read(mount, node)] == allowed.split()


def test_lines_without_effect_are_noted(read):
    conf = read("[m]\npath /srv\nallow 10.0.0.0/8, 192.168.*\n[modules]\ndeny *")
    assert (len(conf.notes), conf.mounts["m"].is_open, list(conf.mounts)) == (3, True, ["m"])


def test_placeholders_come_from_the_name_and_never_make_a_step_up(read):
    mount = read("[m]\npath /srv/100%%/%x/by-%d/%h/%H").mounts["m"]
    assert (mount.parts[0], mount.own_part("a.b.c")) == ("/srv/100%/%x/", "by-b.c/a/a.b.c")
    assert not any(may_read(mount, node) for node in ("a...", "a..", "a.", "a/b.c"))


def test_a_mount_that_puppet_server_restricts_is_withheld_until_it_has_rules(read, tmp_path):
    rules = """
        # path: "^/puppet/v3/file_content/open"
        match-request: { path: "^/puppet/v3/file_(metadata|content)s?/(keys|ruled)" type: regex }
        """
    write_files(tmp_path, {"puppetserver/conf.d/auth.conf": rules})
    mounts = read("[keys]\npath /k\nallow *\n[key]\npath /k\n[open]\npath /o\n[ruled]\npath /r\nallow a").mounts
    assert [name for name, mount in mounts.items() if may_read(mount, "a")] == ["key", "open", "ruled"]
