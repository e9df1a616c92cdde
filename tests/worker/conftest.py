import pytest

from tests.support.worker import Asker, Origin, WorkerParts


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path / "origin")


@pytest.fixture
def new_worker(origin):
    made = []

    def new_worker(folder=None, **settings):
        made.append(WorkerParts(origin, folder, **settings))
        return made[-1]

    yield new_worker
    for worker in made:
        worker.process.close()


@pytest.fixture
def worker(new_worker):
    return new_worker()


@pytest.fixture
def node(origin):
    return Asker(origin)
