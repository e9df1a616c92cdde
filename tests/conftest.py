"""Fixtures for every folder of tests."""

pytest_plugins = ["tests.support.broker", "tests.support.fleet", "tests.support.released_names"]
