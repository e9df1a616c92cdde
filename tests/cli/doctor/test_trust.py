import time
from email.utils import formatdate

import pytest

from muster.doctor.trust import DAY, check_clock, check_expiry


@pytest.mark.parametrize(("ahead", "status"), [(0, "ok"), (150, "warning"), (-150, "warning"), (-900, "failed")])
def test_a_clock_is_judged_by_how_far_off_it_is(ahead, status):
    assert check_clock(formatdate(time.time() - ahead, usegmt=True), "the other").status == status


@pytest.mark.parametrize(("days", "status"), [(30, "ok"), (13, "warning"), (-1, "failed")])
def test_a_certificate_is_judged_by_the_days_left(days, status):
    assert check_expiry("certificate", "It", time.time() + days * DAY).status == status
