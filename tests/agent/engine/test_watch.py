import queue
import shutil
import threading
from contextlib import contextmanager

from muster_agent.engine.watch import watch
from tests.support.catalogs import FACTS

CODE = """
file { '@/d': ensure => directory, recurse => true, purge => true }
file { '@/d/conf': content => 'right' } ~> exec { 'echo reload >> log': refreshonly => true }
exec { 'echo unguarded >> log': }
exec { 'false': } -> file { '@/blocked': content => 'x' }
"""


@contextmanager
def watching(site, code=CODE):
    site.apply(code)
    reports, stop = queue.Queue(), threading.Event()
    arguments = (site.compile(code).catalog, site.settings, FACTS)
    thread = threading.Thread(target=watch, args=arguments, kwargs={"stop": stop, "on_report": reports.put})
    thread.start()
    try:
        yield reports
    finally:
        stop.set()
        thread.join()


def test_a_drifted_file_is_repaired_and_only_its_subscribers_run(site):
    with watching(site) as reports:
        for _ in range(2):
            (site.root / "edit").write_text("wrong")
            (site.root / "edit").rename(site.root / "d/conf")
            assert reports.get(timeout=60).counts["drift"] == 1
            assert site.text("d/conf") == "right"
    assert site.log() == ["reload", "unguarded", "reload", "reload"]
    assert "blocked" not in site.names()
    assert reports.empty()


def test_a_removed_folder_comes_back_and_is_watched_again(site):
    with watching(site) as reports:
        (site.root / "d").rename(site.root / "old")
        shutil.rmtree(site.root / "old")
        while reports.get(timeout=60).error:
            pass
        assert site.text("d/conf") == "right"
        (site.root / "d/stray").touch()
        reports.get(timeout=60)
        assert "d/stray" not in site.names()
