from contextlib import closing
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.inventory.freezes import freeze
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.tables import metadata
from muster_proto.errors import Refused, Unavailable
from tests.support.ledger import changed, resource


def test_the_migrations_make_the_tables_that_the_code_uses(context):
    with context.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_second_start_keeps_the_ca_and_the_data(ledger):
    ledger.enrol("a")
    with closing(bootstrap(ledger.context.settings)) as again:
        assert again.authority.fingerprint == ledger.context.authority.fingerprint
    assert ledger.select("*") == ["a"]


def test_a_database_from_a_newer_release_is_refused(context):
    with context.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(Refused, match="format 999, from a newer muster"):
        bootstrap(context.settings)


def test_a_database_is_refused_without_its_own_keys(context, tmp_path):
    elsewhere = replace(context.settings, state_dir=tmp_path / "other", database=context.settings.database_url)
    with pytest.raises(Refused, match="lacks its keys"):
        bootstrap(elsewhere)
    bootstrap(Settings(state_dir=tmp_path / "other")).close()
    with pytest.raises(Refused, match="belong to another fleet"):
        bootstrap(elsewhere)


def test_no_table_holds_a_secret_in_the_clear(ledger):
    secret = "hunter2-hunter2"
    ledger.enrol("a")
    ledger.deploy({"data/common.yaml": f"password: {secret}"})
    resources = [resource("Exec", f"login {secret}"), resource("File", "/f", content=secret)]
    ledger.compile("a", resources, exports=resources, secrets=[secret], uncacheable=[f"it runs {secret}"])
    ledger.report("a", "changed", [{**changed("File[/f]"), "events": [{"property": "content", "diff": secret}]}])
    with ledger.context.database.read() as connection:
        stored = repr([connection.execute(select(table)).all() for table in metadata.tables.values()])
    assert "login [hidden]" in stored
    assert secret not in stored


def test_a_sealed_value_opens_only_in_its_own_place_and_format():
    cipher = ColumnCipher(b"k" * 32)
    sealed = cipher.seal({"a": 1}, "catalog of a")
    assert cipher.open(sealed, "catalog of a") == {"a": 1}
    with pytest.raises(Unavailable, match="damaged"):
        cipher.open(sealed, "catalog of b")
    with pytest.raises(Unavailable, match="newer muster"):
        cipher.open(b"\x09" + sealed[1:], "catalog of a")


def test_the_fleet_state_takes_a_higher_number_for_each_change_and_only_then(ledger):
    first = ledger.state()
    assert ledger.state() == first
    ledger.write(freeze, ["a"], "an incident", "tester")
    second = ledger.state()
    assert (second.number > first.number, second.frozen) == (True, {"a": "an incident"})
