import os
import subprocess
from pathlib import Path

import pytest

from tests.support.chroot import PROJECT
from tests.support.container import booted_with_systemd, install_project


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """MUSTER_TEST_PACKAGES names a folder of packages that are built already."""
    if built := os.environ.get("MUSTER_TEST_PACKAGES"):
        return Path(built)
    folder = tmp_path_factory.mktemp("packages")
    done = subprocess.run([PROJECT / "deploy/packages/build", folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    return install_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def host(tmp_path_factory, libraries):
    with booted_with_systemd(tmp_path_factory.mktemp("container"), libraries) as container:
        yield container
