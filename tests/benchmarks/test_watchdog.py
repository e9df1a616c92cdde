"""The guard of `make load`, around small programs that misbehave."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.fleet import eventually

CAP_MB = 300
GUARDED = f"""
import subprocess, sys, time
from benchmarks.load.watchdog import guarded
with guarded({CAP_MB}, sys.argv[1]):
    service = subprocess.Popen([sys.executable, "-c", sys.argv[2]], start_new_session=True)
    print(service.pid, flush=True)
    service.wait()
    time.sleep(float(sys.argv[3]))
"""
CREEPING = f"""
import contextlib, time
held = []
for _ in range(10_000):
    with contextlib.suppress(MemoryError):
        held += [bytes(2**21)] if len(held) < {CAP_MB} else []
    time.sleep(0.01)
"""
IDLE = "import time; time.sleep(200)"


@pytest.fixture
def pressure(tmp_path):
    def note(kind, percent):
        (tmp_path / "draft").write_text(f"some avg10=99.00 avg60=0.00\nfull avg10={percent:.2f} avg60=0.00\n")
        (tmp_path / "draft").replace(tmp_path / kind)

    note("memory", 0)
    note("io", 0)
    return note


def start(folder, service, afterwards=200):
    command = [sys.executable, "-c", GUARDED, folder, service, str(afterwards)]
    top = Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=top, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_kernel_refuses_an_allocation_past_the_cap(pressure, tmp_path):
    _, told = start(tmp_path, f"bytes({CAP_MB} * 2**20)", afterwards=0).communicate()
    assert "MemoryError" in told


def test_a_run_that_creeps_up_to_the_cap_is_ended_below_it(pressure, tmp_path):
    run = start(tmp_path, CREEPING)
    _, told = run.communicate()
    mapped = int(told.partition("ends the run: its processes have mapped ")[2].split()[0])
    assert (run.returncode, mapped <= CAP_MB) == (-15, True)


@pytest.mark.parametrize("kind", ["memory", "io"])
def test_a_run_and_its_services_are_ended_when_the_machine_stalls(pressure, tmp_path, kind):
    run = start(tmp_path, IDLE)
    service = int(run.stdout.readline())
    pressure(kind, 90)
    assert f"stalled on {kind}" in run.communicate()[1]
    eventually(lambda: is_gone(service))


def test_nothing_starts_on_a_machine_that_is_stalled_already(pressure, tmp_path):
    pressure("io", 90)
    started, told = start(tmp_path, IDLE).communicate()
    assert (started, "refuses the run" in told) == ("", True)
