import psutil
import pytest

from muster_proto.runtime.programs import run_program
from tests.support.fleet import eventually


def test_a_program_gets_its_input_and_gives_both_outputs():
    done = run_program(["sh", "-c", "cat; echo no >&2; exit 3"], input=b"x" * 300_000, timeout=60)
    assert done == (3, b"x" * 300_000, b"no\n")


def test_a_program_sees_none_of_musters_settings(monkeypatch):
    monkeypatch.setenv("MUSTER_TOKEN", "secret")
    monkeypatch.setenv("OTHER", "kept")
    assert run_program(["sh", "-c", "echo $MUSTER_TOKEN$OTHER"], timeout=60).stdout == b"kept\n"


def test_a_slow_program_is_ended_with_what_it_started(tmp_path):
    with pytest.raises(TimeoutError):
        run_program(["sh", "-c", "sleep 600 & echo $! > pid; wait"], cwd=tmp_path, timeout=2)
    pid = int((tmp_path / "pid").read_text())

    def has_ended():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(has_ended)
