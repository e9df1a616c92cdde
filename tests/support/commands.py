"""Runs the `muster` command inside the test's own process."""

from click.testing import CliRunner

from muster.main import main


def muster(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
