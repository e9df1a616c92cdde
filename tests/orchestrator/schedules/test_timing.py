from datetime import datetime

import pytest

from muster_orchestrator.schedules.timing import Timing
from muster_proto.errors import Refused


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2030-03-30T12:00Z")


def test_a_nightly_time_comes_once_on_the_nights_that_clocks_change():
    nightly = Timing("30 2 * * *", "Europe/Oslo", None, None)
    assert nightly.first(None, NOW) == at("2030-03-31T03:00+02:00")
    autumn = nightly.after(at("2030-10-26T12:00Z"))
    assert (autumn, nightly.after(autumn)) == (at("2030-10-27T02:30+02:00"), at("2030-10-28T02:30+01:00"))


def test_the_times_lie_between_the_earliest_and_the_end():
    hourly = Timing("0 * * * *", "UTC", None, at("2030-04-01T01:30Z"))
    first = hourly.first(at("2030-04-01T01:00Z"), NOW)
    assert (first, hourly.after(first)) == (at("2030-04-01T01:00Z"), None)


def test_after_an_outage_the_next_time_is_the_first_whose_window_is_still_open():
    hourly = Timing("0 * * * *", "UTC", 1200, None)
    assert hourly.after_missed(NOW, at("2030-03-30T18:10Z")) == at("2030-03-30T18:00Z")
    assert hourly.after_missed(NOW, at("2030-03-30T18:30Z")) == at("2030-03-30T19:00Z")


@pytest.mark.parametrize(
    ("timing", "first", "cause"),
    [
        (Timing("* * * * * *", "UTC", None, None), None, "five fields"),
        (Timing("61 * * * *", "UTC", None, None), None, "Bad minute"),
        (Timing("0 0 * * *", "Mars/Olympus", None, None), None, "no time zone"),
        (Timing("0 0 * * *", "../../etc/passwd", None, None), None, "no time zone"),
        (Timing("0 0 * * *", "UTC", None, NOW), None, "never"),
        (Timing(None, "UTC", None, None), NOW - 3600, "has passed"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused(timing, first, cause):
    with pytest.raises(Refused, match=cause):
        timing.first(first, NOW)
