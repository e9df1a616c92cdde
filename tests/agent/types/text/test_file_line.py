import os
import subprocess
import sys

import pytest

from tests.support.declaring import apply, edited


@pytest.mark.parametrize(
    ("before", "parameters", "after"),
    [
        ("a", {"line": "b"}, "a\nb\n"),
        ("b\r\n", {"line": "b"}, "b\r\n"),
        ("#Port 22\nz\n", {"line": "Port 2", "match": r"^#?Port\s"}, "Port 2\nz\n"),
        ("[a]\nz\n", {"line": "b", "after": r"^\[a"}, "[a]\nb\nz\n"),
        ("k=1\n", {"line": "k=2", "match": "^k", "replace": False}, "k=1\n"),
        ("z\n", {"line": "k=2", "match": "^k", "append_on_no_match": False}, "z\n"),
        ("k1\nz\nk2\n", {"ensure": "absent", "match": "^k", "match_for_absence": True, "multiple": True}, "z\n"),
    ],
)
def test_file_line_edits_one_line(site, before, parameters, after):
    assert edited(site, "File_line", before, parameters) == after


def test_file_line_refuses_to_guess_among_matches(site):
    site.files({"f": "k=1\nk=2\n"})
    assert "2 lines" in apply(site, ("File_line", "x", {"path": f"{site.root}/f", "line": "k=3", "match": "^k"})).error
    assert site.text("f") == "k=1\nk=2\n"


def line(site, **parameters):
    return "File_line", "it", {"path": f"{site.root}/f", **parameters}


def test_match_may_be_a_regexp(site):
    pattern = {"__ptype": "Regexp", "__pvalue": "^k"}
    assert edited(site, "File_line", "k=1\n", {"line": "k=2", "match": pattern}) == "k=2\n"


@pytest.mark.parametrize(
    ("encoding", "after"),
    [("ASCII-8BIT", b"\xe9\n\xc3\xa0\n"), ("iso-8859-1", b"\xe9\n\xe0\n"), ("hex", b"\xe9\n\xc3\xa0\n")],
)
def test_other_lines_keep_their_bytes_in_any_encoding(site, encoding, after):
    (site.root / "f").write_bytes(b"\xe9\n")
    assert apply(site, line(site, line="à", encoding=encoding)).exit_code == 2
    assert (site.root / "f").read_bytes() == after


def test_a_bad_pattern_fails_only_its_resource(site):
    site.files({"f": "old\n"})
    report = apply(site, line(site, line="x", match="*.info"), ("File", f"{site.root}/g", {"content": "g"}))
    assert (report.exit_code, site.text("f"), site.text("g")) == (6, "old\n", "g")


def test_an_edit_shows_through_every_hard_link(site):
    site.files({"f": "a long first line\nb\n"})
    os.link(site.root / "f", site.root / "twin")
    apply(site, line(site, line="a", match="^a"))
    assert site.text("twin") == "a\nb\n"


def test_a_mount_point_and_a_file_in_proc_are_edited_in_place(site):
    site.files({"real": "one\n", "bound": ""})
    script = """
import sys
from muster_agent.machine.system import System
System().edit(sys.argv[1] + "/bound", "two\\n")
System().edit("/proc/sys/net/ipv4/ip_default_ttl", "77\\n")
"""
    shell = 'mount --bind "$1/real" "$1/bound" && "$2" -c "$3" "$1" && cat /proc/sys/net/ipv4/ip_default_ttl'
    unshare = ["unshare", "--map-root-user", "--mount", "--net"]
    done = subprocess.run([*unshare, "sh", "-c", shell, "sh", site.root, sys.executable, script], capture_output=True)
    assert (done.stdout, site.text("real")) == (b"77\n", "two\n"), done.stderr
