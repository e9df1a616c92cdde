import pytest

from tests.support.chroot import booted, bootstrap, image_folder


@pytest.fixture(scope="session")
def debian_image(tmp_path_factory):
    image = image_folder(tmp_path_factory.mktemp("debian") / "image")
    bootstrap(image, ["nginx", "cron", "cfengine3", "hello", "systemd"])
    return image


@pytest.fixture
def debian(debian_image, tmp_path):
    with booted(debian_image, tmp_path / "root") as system:
        yield system
