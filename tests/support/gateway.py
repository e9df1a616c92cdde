"""A gateway in front of a test's fleet, and a client that calls it as Puppet's agent does."""

import json
import re
import ssl
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import httpx
import tomli_w
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from muster.local.processes import free_ports
from muster_proto.pki.certificates import make_csr
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.keys import SHA256, load_key, make_key
from muster_proto.runtime.children import python_command
from tests.support.fleet import scrape

GATEWAY_NAMES = {"gateway_names": ["localhost"]}


class RunningGateway:
    def __init__(self, fleet, name):
        self.fleet, self.name, self.folder = fleet, name, fleet.folder / "gateways" / name
        ports = free_ports(("port", "metrics"))
        self.port, self.monitor = ports["port"], f"127.0.0.1:{ports['metrics']}"

    def start(self, **settings):
        self.folder.mkdir(parents=True, exist_ok=True)
        own = {
            "name": self.name,
            "state_dir": str(self.folder),
            "orchestrators": [f"https://127.0.0.1:{self.fleet.ports['port']}"],
            "token": self.fleet.context.join_token(role="gateway"),
            "port": self.port,
            "metrics_listen": self.monitor,
        }
        (self.folder / "gateway.toml").write_text(tomli_w.dumps(own | settings))
        command = python_command("-m", "muster", "gateway", "--config", str(self.folder / "gateway.toml"))
        self.fleet.processes.start("gateway", self.name, command)
        self.fleet.processes.wait_until(self.name, self._is_ready)

    def _is_ready(self):
        try:
            return httpx.get(f"http://{self.monitor}/ready", trust_env=False, timeout=30).is_success
        except httpx.HTTPError:
            return False

    def metric(self, series):
        return scrape(f"http://{self.monitor}/metrics", series)

    def web(self, identity=None):
        """`identity` is a folder with certificate.pem and key.pem."""
        context = ssl.create_default_context(cafile=self.fleet.context.ca_file)
        if identity:
            context.load_cert_chain(identity / "certificate.pem", identity / "key.pem")
        return httpx.Client(base_url=f"https://localhost:{self.port}", verify=context, trust_env=False, timeout=120)

    def enrol(self, name):
        key, folder = make_key(), self.fleet.folder / "stock" / name
        with self.web() as stranger:
            csr = make_csr(key, name, attributes={"challengePassword": self.fleet.context.join_token()})
            stranger.put(f"/puppet-ca/v1/certificate_request/{name}", content=csr).raise_for_status()
            certificate = stranger.get(f"/puppet-ca/v1/certificate/{name}").raise_for_status().content
        Credentials.save(folder, key, certificate, self.fleet.context.authority.ca)
        return Caller(self, name, folder)


@contextmanager
def running_gateway(fleet, name="gateway1", **settings):
    gateway = RunningGateway(fleet, name)
    try:
        gateway.start(**settings)
        yield gateway
    finally:
        fleet.kill(name)


class Caller:
    def __init__(self, gateway, name, identity):
        self.gateway, self.name, self.identity = gateway, name, identity
        self.transaction = ""

    def call(self, method, path, content=None, **query):
        with self.gateway.web(self.identity) as web:
            return web.request(
                method, f"/puppet/v3/{path}", content=content, params={"environment": "production", **query}
            )

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def catalog(self, of=None, environment="production", **facts):
        self.transaction = str(uuid.uuid4())
        form = {
            "facts": quote(json.dumps({"name": of or self.name, "values": facts})),
            "environment": environment,
            "transaction_uuid": self.transaction,
            "check_environment": "true",
            "static_catalog": "true",
            "checksum_type": "sha256.md5",
        }
        return self.call("POST", f"catalog/{of or self.name}", "&".join(f"{k}={quote(v)}" for k, v in form.items()))

    def report(self, catalog, *statuses, **fields):
        stamps = {key: catalog[key] for key in ("code_id", "catalog_uuid")}
        document = puppet_report(
            *statuses, **{"host": self.name, "transaction_uuid": self.transaction, **stamps, **fields}
        )
        return self.call("PUT", f"report/{self.name}", json.dumps(document))


def puppet_report(*statuses, **fields):
    seen = {event["status"] for status in statuses for event in status["events"]}
    return {
        "host": "web1",
        "report_format": 12,
        "puppet_version": "7.23.0",
        "environment": "production",
        "status": "failed" if "failure" in seen else "changed" if "success" in seen else "unchanged",
        "noop": False,
        "cached_catalog_status": "not_used",
        "logs": [],
        "metrics": {"time": {"values": [["total", "Total", 0.001]]}, "resources": {"values": [["total", "Total", 9]]}},
        "resource_statuses": {status["resource"]: status for status in statuses},
        **fields,
    }


def resource_status(reference, *events, **fields):
    kind, _, title = reference[:-1].partition("[")
    told = {"property": "content", "previous_value": "a", "desired_value": "b", "status": "success", "message": "m"}
    return {
        "resource": reference,
        "resource_type": kind,
        "title": title,
        "containment_path": ["Stage[main]", "Web", reference],
        "failed": any(event.get("status") == "failure" for event in events),
        "skipped": False,
        "events": [told | event for event in events],
        **fields,
    }


def write_revocations(cadir, *serials):
    """Rewrites the first list in ca_crl.pem, which is the signing CA's."""
    ca, now = x509.load_pem_x509_certificate((cadir / "ca_crt.pem").read_bytes()), datetime.now(UTC)
    revoked = [x509.RevokedCertificateBuilder(serial, now).build() for serial in serials]
    builder = x509.CertificateRevocationListBuilder(ca.subject, now, now + timedelta(days=9), [], revoked)
    own = builder.sign(load_key((cadir / "ca_key.pem").read_bytes()), SHA256).public_bytes(Encoding.PEM)
    path = cadir / "ca_crl.pem"
    held = re.findall(rb"-----BEGIN.*?-----END X509 CRL-----\n", path.read_bytes(), re.DOTALL) if path.exists() else []
    path.write_bytes(own + b"".join(held[1:]))


def serial_of(path):
    return x509.load_pem_x509_certificate(path.read_bytes()).serial_number
