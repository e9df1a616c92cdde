"""CA import, the handover from PuppetDB, and what is done to the reports of Puppet's agents."""

import shutil
import time
from contextlib import closing
from dataclasses import replace

import pytest
from click.testing import CliRunner
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from sqlalchemy import delete, update

from muster.main import main
from muster_gateway.reports import convert
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.bus.decoding import run_of
from muster_orchestrator.enrolment import enrol, read_csr
from muster_orchestrator.inventory.exports import read_exports
from muster_orchestrator.inventory.history import read_report
from muster_orchestrator.inventory.nodes import describe_node
from muster_orchestrator.inventory.reports import store_report
from muster_orchestrator.puppet import certificates, handover
from muster_orchestrator.puppet.ca_folder import read_ca_folder
from muster_orchestrator.puppet.ca_import import import_ca
from muster_orchestrator.puppet.runs import complete_run
from muster_orchestrator.retention import apply_retention
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.tables import nodes, upper_crls
from muster_orchestrator.trust.members import retire_node
from muster_proto.errors import Conflict, Refused, Unavailable
from muster_proto.pki.certificates import Issuer, fingerprint, make_csr, pem
from muster_proto.pki.identity import Role, Trust, identity_of
from muster_proto.pki.keys import SHA256, key_pem, make_key
from tests.support.gateway import puppet_report, resource_status, write_revocations
from tests.support.ledger import Ledger, resource


class OldCa:
    def __init__(self, folder):
        self.folder, self.issuer = folder, Issuer.create("Puppet CA")
        (folder / "signed").mkdir(parents=True)
        (folder / "ca_key.pem").write_bytes(key_pem(self.issuer.key))
        (folder / "ca_crt.pem").write_bytes(pem(self.issuer.certificate))
        write_revocations(folder)

    def sign(self, name):
        certificate = self.issuer.issue(
            make_key().public_key(), Role.NODE, name, for_puppet=True, extensions={"pp_role": "db"}
        )
        (self.folder / "signed" / f"{name}.pem").write_bytes(pem(certificate))
        return certificate


@pytest.fixture
def old(tmp_path):
    return OldCa(tmp_path / "ca")


def serial(certificate):
    return format(certificate.serial_number, "x")


def test_an_import_takes_certificates_and_revocations_and_can_be_repeated(old, tmp_path):
    settings = Settings(state_dir=tmp_path / "state")
    kept, leaving = old.sign("kept"), old.sign("leaving")
    (old.folder / "signed/junk.pem").write_text("junk")
    write_revocations(old.folder, 77)
    made = import_ca(settings, read_ca_folder(tmp_path))
    assert (made.certificates, made.revocations, list(made.left_out)) == (2, 1, ["junk.pem"])
    with closing(bootstrap(settings)) as context:
        ledger = Ledger(context)
        node = ledger.read(describe_node, "kept", 0)
        assert (node["pull_only"], node["extensions"]) == (True, {"pp_role": "db"})
        with pytest.raises(Conflict, match="muster migrate import"):
            ledger.read(handover.check_may_collect)
        ledger.write(handover.release_collecting)
        write_revocations(old.folder, 77, leaving.serial_number)
        old.sign("leaving")
        again = import_ca(settings, read_ca_folder(old.folder))
        assert (again.certificates, again.revocations) == (1, 1)
        ledger.read(handover.check_may_collect)
        assert set(ledger.state().revoked) == {"4d", serial(leaving)}
        ledger.write(retire_node, context.cipher, "kept")
        crl = x509.load_pem_x509_crl(certificates.revocation_lists(context))
        assert crl.is_signature_valid(old.issuer.key.public_key())
        assert {each.serial_number for each in crl} == {77, leaving.serial_number, kept.serial_number}
        assert import_ca(settings, read_ca_folder(old.folder)).certificates == 0


def test_the_commands_found_a_fleet_on_the_ca_and_exchange_revocations(old, tmp_path):
    def muster(*arguments):
        done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    web, config = old.sign("web"), ("--config", tmp_path / "orchestrator.toml")
    places = ("--config-dir", tmp_path, "--state-dir", tmp_path / "state", "--puppet-ca", old.folder)
    broker = ("--broker", "127.0.0.1", "--broker-admin", "http://admin:unused@127.0.0.1")
    assert fingerprint(old.issuer.certificate) in muster("init", "--name", "localhost", *places, *broker)
    write_revocations(old.folder, web.serial_number)
    assert muster("ca", "import", old.folder, *config) == "Imported 0 certificates and 1 revocation.\n"
    crl = x509.load_pem_x509_crl(muster("ca", "crl", *config).encode())
    assert [each.serial_number for each in crl] == [web.serial_number]


def test_a_fleet_that_has_a_ca_keeps_it(old, tmp_path):
    settings = Settings(state_dir=tmp_path / "state")
    bootstrap(settings).close()
    with pytest.raises(Conflict, match="has another CA"):
        import_ca(settings, read_ca_folder(old.folder))


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("ca_crl.pem", None, "Cannot read .*ca_crl.pem"),
        ("ca_crl.pem", b"", "no list of revocations"),
        ("ca_crt.pem", b"", "holds no certificate"),
        ("ca_key.pem", b"junk", "ca_key.pem: The key is not"),
        ("ca_key.pem", key_pem(make_key()), "is for the key"),
    ],
    ids=range(5),
)
def test_a_damaged_ca_folder_is_refused(old, file, content, words):
    (old.folder / file).unlink()
    if content is not None:
        (old.folder / file).write_bytes(content)
    with pytest.raises(Refused, match=words):
        read_ca_folder(old.folder)


def test_what_the_root_signs_for_others_is_no_member():
    root, key = Issuer.create("root"), make_key()
    middle = x509.CertificateBuilder(
        root.certificate.subject,
        x509.Name.from_rfc4514_string("CN=middle"),
        key.public_key(),
        2,
        root.certificate.not_valid_before_utc,
        root.certificate.not_valid_after_utc,
    ).sign(root.key, SHA256)
    trust = Trust(pem(middle) + pem(root.certificate))
    ours, theirs = (each.issue(make_key().public_key(), Role.NODE, "web") for each in (Issuer(key, middle), root))
    assert trust.identify(ours.public_bytes(Encoding.DER)).name == "web"
    with pytest.raises(Refused, match="not from this fleet's CA"):
        trust.identify(theirs.public_bytes(Encoding.DER))


def test_a_key_of_puppets_is_adopted_and_not_enrolled(ledger):
    key = make_key()
    certificates.submit(
        ledger.context, "web", make_csr(key, "web", attributes={"challengePassword": ledger.context.join_token()})
    )
    with pytest.raises(Conflict, match="puppet_ssldir"):
        enrol(ledger.context, read_csr(make_csr(key, "web")), "")


def test_adoption_and_its_way_back_decide_whom_a_gateway_may_speak_for(ledger):
    certificate = ledger.context.authority.issuer.issue(make_key().public_key(), Role.NODE, "web", for_puppet=True)
    der, trust = certificate.public_bytes(Encoding.DER), Trust(ledger.context.authority.ca)
    ledger.write(certificates.adopt, identity_of(certificate), der)
    trust.adopted = frozenset(ledger.state().adopted)
    with pytest.raises(Refused, match="has moved"):
        trust.puppet_node(der)
    ledger.write(certificates.revert, "web")
    assert ledger.state().adopted == []
    ledger.enrol("native")
    with pytest.raises(Conflict, match="no Puppet certificate"):
        ledger.write(certificates.revert, "native")
    double = ledger.context.authority.issuer.issue(make_key().public_key(), Role.NODE, "native", for_puppet=True)
    with pytest.raises(Conflict, match="another key"):
        ledger.write(certificates.introduce, identity_of(double), double.public_bytes(Encoding.DER))


def test_imported_exports_stand_until_their_node_moves_or_leaves_puppetdb(ledger):
    cipher = ledger.context.cipher

    def offer(name, title, at=1.0):
        saved = handover.ImportedNode(name, at, "production", {"kernel": "Linux"}, {}, [resource("Member", title)])
        return ledger.write(handover.import_node, cipher, saved)

    def members():
        return [each["title"] for each in ledger.read(read_exports, cipher, "Member")]

    assert [offer(name, f"{name} saved") for name in "abc"] == [True] * 3
    ledger.write(lambda connection: connection.execute(update(nodes).values(seen_at=0)))
    ledger.compile("a", exports=[resource("Member", "a own")])
    list(apply_retention(ledger.context, time.time()))
    assert not offer("a", "a stale")
    assert members() == ["a own", "b saved", "c saved"]
    assert ledger.write(handover.withdraw_others, cipher, ["b"]) == ["c"]
    assert offer("a", "a went back", time.time())
    assert members() == ["a went back", "b saved"]
    ledger.compile("a", content=None, reads=None)
    ledger.write(retire_node, cipher, "b")
    assert not offer("b", "b saved")
    assert members() == ["a own"]


def report(ledger, *statuses, secrets=(), **fields):
    told, cipher = convert(puppet_report(*statuses, **fields), list(secrets)), ledger.context.cipher
    run = ledger.read(complete_run, cipher, run_of("web1", told, through_gateway=True), told.started)
    return ledger.read(read_report, cipher, ledger.write(store_report, cipher, replace(run, at=time.time())).report)


def test_decrypted_text_and_the_value_before_it_reach_no_report(ledger):
    ledger.enrol("web1")
    ledger.compile("web1", secrets=["from-the-record"])
    stored = report(
        ledger,
        resource_status("Ini[a]", {"previous_value": "former", "desired_value": "from-the-record"}),
        resource_status("Exec[b]", {"status": "failure", "message": "login from-the-gateway failed"}),
        logs=[{"level": "notice", "source": "File[c]/content", "message": "-former\n+from-the-record"}],
        secrets=["from-the-gateway"],
    )
    assert [word for word in ("former", "from-the") if word in str(stored)] == []
    assert stored["error"] == "Exec[b]: login [hidden] failed"


def test_a_resource_that_drifts_in_three_runs_in_a_row_is_flapping(ledger):
    ledger.enrol("web1")
    drifted = [resource_status("File[/a]", {"corrective_change": True})]
    runs = [report(ledger, *statuses) for statuses in (drifted, drifted, drifted, drifted, [], drifted)]
    assert [(run["drift"], run["flapping"]) for run in runs] == [(1, 0), (1, 0), (0, 1), (0, 1), (0, 0), (1, 0)]


def test_a_replica_serves_the_whole_chain_of_crls_or_none(old, tmp_path):
    def served(settings):
        with closing(bootstrap(settings)) as context:
            return certificates.revocation_lists(context)

    root = OldCa(tmp_path / "root")
    upper = (root.folder / "ca_crl.pem").read_bytes()
    own = read_ca_folder(old.folder)
    issuer = replace(own.issuer, above=pem(root.issuer.certificate))
    first = Settings(state_dir=tmp_path / "first", database=f"sqlite:///{tmp_path}/shared.db")
    import_ca(first, replace(own, issuer=issuer, upper_crls=[x509.load_pem_x509_crl(upper)]))
    second = replace(first, state_dir=tmp_path / "second")
    second.state_dir.mkdir()
    for name in ("ca.pem", "ca-key.pem", "secrets.json"):
        shutil.copy(first.state_dir / name, second.state_dir)
    assert served(second).endswith(upper)

    # As release 1 left it: in a file of the first replica alone.
    with closing(bootstrap(first)) as context, context.database.write() as connection:
        connection.execute(delete(upper_crls))
    (first.state_dir / "upper-crls.pem").write_bytes(upper)
    with pytest.raises(Unavailable, match="lacks the CRLs"):
        served(second)
    served(first)
    assert served(second).endswith(upper)
