import pytest

from muster.doctor.ruby import check_ruby


@pytest.mark.parametrize(
    ("script", "status"), [("printf 2.7.4", "warning"), ("exit 1", "failed"), ("printf 3.0.2", "ok")]
)
def test_ruby_must_run_and_be_new_enough(tmp_path, monkeypatch, script, status):
    (tmp_path / "ruby").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "ruby").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert check_ruby(needed=True).status == status
