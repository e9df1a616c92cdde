"""A node reads a mount over TLS from two replicas, of which only the second has it. They need no broker."""

import os
import socket
import ssl
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
import uvicorn

from muster_model.mounts import MountQuery
from muster_orchestrator.apps import fleet_app
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.settings import Settings
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.membership import load_membership
from muster_proto.fleet.mounts import RemoteMounts
from muster_proto.wire.envelope import EnvelopeCodec
from tests.support.repos import write_files


def serve(stack, context, conf):
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    port = listener.getsockname()[1]
    settings = replace(context.settings, fileserver_conf=conf, broker_admin=f"http://127.0.0.1:{port}")
    replica = stack.enter_context(closing(Orchestrator(replace(context, settings=settings))))
    folder = replica.codec.credentials.folder
    tls = {"ssl_certfile": folder / "certificate.pem", "ssl_keyfile": folder / "key.pem"}
    server = uvicorn.Server(uvicorn.Config(fleet_app(replica), log_config=None, **tls))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    stack.callback(thread.join)
    stack.callback(setattr, server, "should_exit", True)
    return f"https://127.0.0.1:{port}"


@pytest.fixture
def client_of(tmp_path):
    def client_of(role, name):
        context.issue(name, role, tmp_path / name)
        member = load_membership(tmp_path / name)
        return OrchestratorClient(urls, EnvelopeCodec(member.credentials), member.orchestrator_key)

    files = {f"{name}.conf": f"[own]\npath {tmp_path}/{name}/%H" for name in ("lacking", "whole")}
    write_files(tmp_path, files | {"whole/a/key": "A", "whole/b/key": "B"})
    with ExitStack() as stack:
        context = stack.enter_context(closing(bootstrap(Settings(state_dir=tmp_path / "state"))))
        urls = [serve(stack, context, tmp_path / name) for name in files]
        yield client_of


def test_a_replica_without_the_mount_passes_the_request_on(client_of, tmp_path):
    mounts, large = RemoteMounts(client_of("node", "a")), os.urandom(2**20)
    (tmp_path / "whole/a/large").write_bytes(large)
    assert [entry.relative for entry in mounts.describe(MountQuery("own", depth=None))] == ["", "key", "large"]
    assert mounts.describe(MountQuery("own/absent")) == []
    assert b"".join(mounts.content("own/large")) == large
    with pytest.raises(Unavailable, match="no mount 'other'"):
        mounts.describe(MountQuery("other/key"))


def test_a_node_is_the_name_in_its_own_certificate_and_no_other_role_reads_for_it(client_of, tmp_path):
    client_of("node", "b")
    neighbour = ssl.PEM_cert_to_DER_cert((tmp_path / "b/certificate.pem").read_text())
    assert list(RemoteMounts(client_of("node", "a"), neighbour).content("own/key")) == [b"A"]
    for role in ("worker", "gateway"):
        with pytest.raises(Refused):
            RemoteMounts(client_of(role, role), neighbour).describe(MountQuery("own/key"))
