import hashlib
import os
import stat
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from click.testing import CliRunner

from muster.main import main
from muster_agent.engine.run import apply_catalog
from muster_agent.types.file.modes import resulting_mode


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


@pytest.mark.parametrize(
    ("text", "current", "is_folder", "result"),
    [
        ("0640", 0o777, False, 0o640),
        ("0640", 0o777, True, 0o750),
        ("u=rw,go=", 0o777, False, 0o600),
        ("g=u", 0o700, False, 0o770),
        ("a+rX", 0o600, False, 0o644),
        ("a+rX", 0o700, False, 0o755),
        ("ug+s,o+t", 0o755, True, 0o7755),
        ("u+x-w", 0o644, False, 0o544),
    ],
)
def test_modes_are_worked_out_from_the_present_one(text, current, is_folder, result):
    assert resulting_mode(text, current, is_folder) == result


def test_new_content_keeps_the_mode_that_is_not_managed(site):
    site.files({"f": "old"})
    (site.root / "f").chmod(0o751)
    site.apply("file { '@/f': content => Binary('AP8=') }")
    assert ((site.root / "f").read_bytes(), mode(site.root / "f")) == (b"\0\xff", 0o751)


def test_a_folder_is_replaced_only_by_force(site):
    site.files({"d/inside": ""})
    assert "force" in site.apply("file { '@/d': ensure => link, target => 'x' }").error
    site.apply("file { '@/d': ensure => link, target => 'x', force => true }")
    assert os.readlink(site.root / "d") == "x"


def test_validate_cmd_keeps_bad_content_out(site):
    site.files({"f": "old"})
    assert "refused" in site.apply("file { '@/f': content => 'bad', validate_cmd => 'grep -q good %' }").error
    assert (site.names(), site.text("f")) == (["f"], "old")


def test_purging_spares_managed_and_ignored_files_and_follows_no_link(site):
    site.files({"d/stray": "", "d/a.keep": "", "d/own/inside": "", "d/sub/deep": "", "outside/f": ""})
    (site.root / "d/link").symlink_to("../outside")
    site.apply("file { '@/d': recurse => true, purge => true, force => true, ignore => '*.keep' } file { '@/d/own': }")
    assert site.names() == ["d", "d/a.keep", "d/own", "d/own/inside", "outside", "outside/f"]


def test_content_is_fetched_by_digest_and_only_when_it_differs(site):
    site.module({"m/files/d/a": "A", "m/files/d/sub/b": "B"})
    site.files({"d/a": "A"})
    compiled = site.compile(
        "file { '@/d': source => ['puppet:///modules/m/no', 'puppet:///modules/m/d'], recurse => true }"
    )
    asked = set()

    def run(content):
        def fetch(digest):
            asked.add(digest)
            return content

        return apply_catalog(compiled.catalog, site.settings, {}, sources=compiled.sources, fetch=fetch)

    assert "digest" in run(b"tampered").error
    assert run(b"B").status == "changed"
    assert (site.text("d/sub/b"), asked) == ("B", {hashlib.sha256(b"B").hexdigest()})


def test_a_web_source_is_checked_and_not_fetched_again_once_its_checksum_fits(site):
    site.files({"served/f": "payload"})
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site.root / "served"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    code = "file { '@/f': source => 'http://me:hunter2@127.0.0.1:%d/%s', checksum_value => '%s' }"
    right = code % (server.server_port, "f", hashlib.sha256(b"payload").hexdigest())
    try:
        missing = site.apply(code % (server.server_port, "none", "0" * 64)).error
        assert "nothing at the source" in missing
        assert "hunter2" not in missing
        assert "checksum_value" in site.apply(code % (server.server_port, "f", "0" * 64)).error
        assert site.apply(right).status == "changed"
    finally:
        server.shutdown()
        server.server_close()
    assert (site.apply(right).status, site.text("f")) == ("unchanged", "payload")


def test_a_backup_can_be_listed_and_restored(site):
    site.files({"f": "first"})
    (site.root / "f").chmod(0o600)
    for content in ("second", "third"):
        site.apply(f"file {{ '@/f': content => '{content}', mode => '0644', backup => puppet }}")

    def backups(*arguments):
        return CliRunner().invoke(main, ["backups", *arguments, "--vardir", str(site.vardir)])

    first = backups("list").output.split()[1]
    assert backups("restore", str(site.root / "f")).exit_code == 0
    assert site.text("f") == "second"
    backups("restore", str(site.root / "f"), "--digest", first)
    assert (site.text("f"), mode(site.root / "f")) == ("first", 0o600)
    assert len(backups("list").output.splitlines()) == 4
    assert "no such backup" in backups("restore", str(site.root / "other")).output


def test_tidy_removes_old_unmanaged_files_that_match(site):
    site.files(dict.fromkeys(["t/old.log", "t/new.log", "t/old.txt", "t/managed.log"], ""))
    for name in ("old.log", "old.txt", "managed.log"):
        os.utime(site.root / "t" / name, (0, 0))
    site.apply(
        "tidy { '@/t': recurse => 1, matches => '*.log', age => '1w', type => mtime } file { '@/t/managed.log': }"
    )
    assert site.names() == ["t", "t/managed.log", "t/new.log", "t/old.txt"]


def test_a_recursive_target_makes_a_folder_even_if_it_is_to_be_absent(site):
    site.files({"it/own": "", "other/a": ""})
    site.apply("file { '@/it': ensure => absent, force => true, recurse => true, target => '@/other' }")
    assert site.names() == ["it", "it/a", "it/own", "other", "other/a"]


def test_the_purge_of_a_folder_that_stays_spares_what_its_source_has(site):
    site.files({"it/a": "", "it/stray": "", "other/a": ""})
    site.apply("file { '@/it': ensure => absent, purge => true, recurse => true, source => '@/other' }")
    assert site.names() == ["it", "it/a", "other", "other/a"]


def test_new_content_is_staged_in_the_staging_location(site):
    site.files({"stage/keep": ""})
    site.apply("file { '@/f': content => 'x', staging_location => '@/stage', validate_cmd => 'dirname % >@/log' }")
    assert (site.log(), site.text("f")) == ([f"{site.root}/stage"], "x")


def test_a_followed_link_to_a_folder_is_not_replaced_without_force(site):
    site.files({"folder/a": ""})
    (site.root / "it").symlink_to("folder")
    assert "force => true" in site.apply("file { '@/it': content => 'x', links => follow }").error
    assert (site.root / "it").is_symlink()


def test_target_wins_over_a_path_in_ensure(site):
    site.apply("file { '@/it': ensure => '/one', target => '/other' }")
    assert str((site.root / "it").readlink()) == "/other"


def test_a_new_folder_is_not_given_to_its_group_if_its_owner_is_missing(site):
    site.apply("file { '@/it': ensure => directory, owner => 'no-such-user', group => 4243 }")
    assert (site.root / "it").stat().st_gid == site.root.stat().st_gid
