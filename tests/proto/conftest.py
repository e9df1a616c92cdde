import itertools

import pytest

from muster_proto.pki.certificates import Issuer
from muster_proto.wire.envelope import EnvelopeCodec
from tests.support.broker import issue


@pytest.fixture
def issuer():
    return Issuer.create()


@pytest.fixture
def member(issuer, tmp_path):
    numbers = itertools.count()

    def member(role, name="one", by=issuer, **options):
        return EnvelopeCodec(issue(by, tmp_path / str(next(numbers)), role, name, **options))

    return member
