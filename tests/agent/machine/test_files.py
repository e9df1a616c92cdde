import os
import signal
import subprocess
import sys

import pytest

from muster_agent.errors import ResourceError
from muster_agent.machine.files import Entry
from muster_agent.machine.system import System

STRANGER = 4242
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to another user")


def test_a_kill_in_the_middle_of_a_write_leaves_the_old_file_and_the_next_write_cleans_up(tmp_path):
    (tmp_path / "f").write_text("old")
    script = """
import os, sys
from muster_agent.machine.files import Entry
def chunks():
    yield b"new" * 100_000
    os.kill(os.getpid(), 9)
Entry(sys.argv[1]).write(chunks())
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "f"]).returncode == -signal.SIGKILL
    assert (tmp_path / "f").read_text() == "old"
    System().write(str(tmp_path / "f"), "new")
    assert os.listdir(tmp_path) == ["f"]


def test_a_full_disk_leaves_the_old_file(site):
    site.compile("file { '@/f': content => sprintf('%900000s', 'new') }")
    script = """
        mount -t tmpfs -o size=256k none "$1" && echo old > "$1/f" || exit 99
        "$2" -m muster apply --code "$3" --vardir "$4" --node n --detailed-exitcodes --no-show-diff >&2
        echo $? $(ls -A "$1") $(cat "$1/f")"""
    arguments = [site.root, sys.executable, site.code, site.vardir]
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    done = subprocess.run([*unshare, "sh", "-c", script, "sh", *arguments], capture_output=True, text=True)
    assert done.stdout == "4 f old\n", done.stderr
    assert "No space left" in done.stderr


@pytest.fixture
def shared(site):
    """A folder that anyone may write in, and one beside it that must stay as it is."""
    site.files({"private/precious": "precious"})
    (site.root / "shared").mkdir()
    (site.root / "shared").chmod(0o777)
    precious = site.root / "private/precious"
    before = precious.stat()
    yield site
    assert os.listdir(site.root / "private") == ["precious"]
    assert (precious.read_text(), precious.stat()[:2], precious.stat().st_uid) == (
        "precious",
        before[:2],
        before.st_uid,
    )


def plant(site, name, target):
    (site.root / "shared" / name).symlink_to(site.root / target)
    if os.geteuid() == 0:
        os.lchown(site.root / "shared" / name, STRANGER, STRANGER)


def test_a_link_at_the_path_is_replaced_and_not_written_through(shared):
    plant(shared, "f", "private/precious")
    plant(shared, "g.bak", "private/precious")
    shared.files({"shared/g": "old"})
    shared.apply("file { '@/shared/f': content => 'mine' } file { '@/shared/g': content => 'mine', backup => '.bak' }")
    assert (shared.text("shared/f"), shared.text("shared/g.bak")) == ("mine", "old")


@as_root
@pytest.mark.parametrize(
    "code",
    [
        "file { '@/shared/folder/new': content => 'x' }",
        "file { '@/shared/folder/precious': content => 'x' }",
        "file { '@/shared/folder/precious': ensure => absent }",
        "file { '@/shared/folder/precious': mode => '0666' }",
        "file { '@/shared/folder/new': ensure => directory }",
        "file { '@/shared/folder': recurse => true, purge => true, links => follow }",
        "file { '@/shared/file': owner => 4242, links => follow }",
        "file { '@/copy': source => '@/shared/file', links => follow }",
    ],
)
def test_a_strangers_link_redirects_nothing(shared, code):
    plant(shared, "folder", "private")
    plant(shared, "file", "private/precious")
    assert "link of user 4242" in shared.apply(code).error


@as_root
def test_a_planted_hard_link_gets_no_new_owner(shared):
    os.link(shared.root / "private/precious", shared.root / "shared/f")
    assert "hard links" in shared.apply("file { '@/shared': recurse => true, owner => 4242, mode => '0777' }").error


@as_root
def test_an_edit_in_place_follows_a_strangers_link_only_to_what_the_stranger_owns(shared):
    shared.files({"theirs": ""})
    os.chown(shared.root / "theirs", STRANGER, STRANGER)
    plant(shared, "ok", "theirs")
    plant(shared, "bad", "private/precious")
    plant(shared, "dangling", "private/new")
    System().write(str(shared.root / "shared/ok"), "x")
    assert (shared.text("theirs"), (shared.root / "theirs").stat().st_uid) == ("x", STRANGER)
    for name in ("bad", "dangling"):
        with pytest.raises(ResourceError):
            System().write(str(shared.root / "shared" / name), "x")


def test_a_folder_swapped_for_a_link_after_the_check_redirects_nothing(shared):
    (shared.root / "shared/d").mkdir()
    with Entry(str(shared.root / "shared/d/precious")) as entry:
        (shared.root / "shared/d").rename(shared.root / "shared/moved")
        plant(shared, "d", "private")
        entry.write([b"x"])
    assert shared.text("shared/moved/precious") == "x"
