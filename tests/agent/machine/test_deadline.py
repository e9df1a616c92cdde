"""Each wait would last for minutes, and the run's deadline ends it."""

import socket
import threading
from contextlib import suppress
from dataclasses import replace

import pytest

from muster_agent.engine.run import apply_catalog

CUT_SHORT = "cut short by the run's deadline"


@pytest.fixture
def over():
    over = threading.Event()
    yield over
    over.set()


@pytest.fixture(params=[b"", b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["silent", "header", "body"])
def slow_server(request, over):
    def serve():
        with suppress(OSError), listener.accept()[0] as peer:
            peer.sendall(request.param)
            while not over.wait(0.1):
                peer.sendall(b"x" if request.param else b"")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_a_download(site, slow_server):
    report = site.apply(f"file {{ '@/f': source => '{slow_server}/f' }}", deadline_seconds=2)
    assert (CUT_SHORT in report.error, site.names()) == (True, [])


def test_a_deferred_call(site, slow_server):
    call = f"Deferred('vault_lookup::lookup', ['a', {{'vault_addr' => '{slow_server}', 'auth_method' => 'agent'}}])"
    assert CUT_SHORT in site.apply(f"notify {{ 'n': message => {call} }}", deadline_seconds=1).error


def test_a_deferred_call_of_ruby(site):
    function = "Puppet::Functions.create_function(:'m::nap') { def nap; sleep 50; end }"
    site.module({"m/lib/puppet/functions/m/nap.rb": function})
    assert CUT_SHORT in site.apply("notify { 'n': message => Deferred('m::nap', []) }", deadline_seconds=3).error


@pytest.mark.parametrize(
    "parameters",
    [{"source": "puppet:///modules/m/f"}, {"source": "puppet:///mount/f"}, {"content": "new", "backup": "main"}],
    ids=["module", "mount", "filebucket"],
)
def test_a_request_to_the_orchestrator(site, over, parameters):
    class Stuck:
        describe = store = fetch = staticmethod(lambda *_: over.wait())

    site.files({"f": "old"})
    resources = [
        {"type": "Filebucket", "title": "main", "parameters": {"path": False}},
        {"type": "File", "title": str(site.root / "f"), "parameters": parameters},
    ]
    report = apply_catalog(
        {"resources": resources},
        replace(site.settings, deadline_seconds=2),
        {},
        sources={"puppet:///modules/m/f": {"": "0" * 64}},
        fetch=Stuck.fetch,
        bucket=Stuck,
        mounts=Stuck,
    )
    assert (CUT_SHORT in report.error, site.text("f")) == (True, "old")
