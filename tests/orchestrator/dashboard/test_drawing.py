from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muster_orchestrator.dashboard.drawing.charts import column_chart, shares, trend
from muster_orchestrator.dashboard.drawing.dependencies import MOST_BOXES, Dependencies
from muster_orchestrator.dashboard.drawing.layers import BOX_HEIGHT, lay_out
from muster_orchestrator.dashboard.periods import PERIODS
from muster_orchestrator.dashboard.wording import percent
from tests.support.ledger import resource


def catalog(**classes):
    return {
        "resources": [each for name, members in classes.items() for each in (resource("Class", name), *members)],
        "edges": [
            {"source": f"Class[{name}]", "target": f"{each['type']}[{each['title']}]"}
            for name, members in classes.items()
            for each in members
        ],
    }


def test_one_bad_node_in_a_large_fleet_can_be_seen():
    failed, unchanged = shares({"failed": 1, "stale": 0, "unchanged": 99_999})
    assert failed.size > 0.5
    assert unchanged.start + unchanged.size == pytest.approx(100, abs=0.01)
    assert percent(99_999, 100_000) == "99.9%"


def test_columns_stack_against_a_round_axis():
    rows = [{"at": 0, "a": 0, "b": 0}, {"at": 900, "a": 10, "b": 24}]
    chart = column_chart(rows, ("a", "b"), PERIODS["1h"])
    assert [value for _, value in chart.levels] == [40, 20, 0]
    assert [(part.start, part.size) for part in chart.columns[1].parts] == [(75, 25), (15, 60)]
    assert chart.ticks == [(50, "00:15")]


def test_a_trend_has_a_gap_where_nothing_was_measured():
    rows = [{"hits": hits, "requests": requests} for hits, requests in ((2, 2), (0, 0), (0, 5))]
    assert trend(rows, "hits", "requests") == "M0.0,4.0 h0 M100.0,96.0 h0"


def test_relationships_between_resources_become_arrows_between_their_classes():
    graph = Dependencies(
        catalog(
            Base=[resource("File", "root", path="/srv"), resource("Package", "server", name="nginx")],
            Web=[
                resource("File", "/srv/a/index", notify=[["Service[nginx]"]]),
                resource("Service", "nginx", require=["Package[nginx]", "Package[absent]"]),
                resource("Notify", "alone"),
            ],
            Last=[resource("Exec", "check", subscribe="Class[web]")],
        )
    )
    assert graph.among_classes().arrows == {
        ("Class[Base]", "Class[Web]"): "order",
        ("Class[Web]", "Class[Last]"): "refresh",
    }
    web = graph.within("Class[Web]")
    assert web.arrows == {
        ("File[root]", "File[/srv/a/index]"): "order",
        ("File[/srv/a/index]", "Service[nginx]"): "refresh",
        ("Package[server]", "Service[nginx]"): "order",
        ("Class[Web]", "Exec[check]"): "refresh",
    }
    assert [box.ref for box in web.loose] == ["Notify[alone]"]
    assert all(web.layout.boxes[earlier][0] < web.layout.boxes[later][0] for earlier, later in web.arrows)


def test_a_graph_too_large_to_read_is_cut_and_says_by_how_much():
    chain = [resource("Exec", str(number), require=f"Exec[{number - 1}]") for number in range(1000)]
    drawing = Dependencies(catalog(Long=chain)).within("Class[Long]")
    assert (len(drawing.boxes), len(drawing.arrows) + drawing.undrawn) == (MOST_BOXES, 999)


@settings(deadline=None, max_examples=60)
@given(st.sets(st.tuples(*[st.sampled_from("abcdefgh")] * 2).filter(lambda edge: edge[0] != edge[1])))
def test_boxes_never_overlap_or_leave_the_picture_even_with_cycles(edges):
    layout = lay_out(dict.fromkeys("abcdefgh", 100), sorted(edges))
    assert layout.paths.keys() == edges
    for left, top, width in layout.boxes.values():
        assert 0 <= left <= layout.width - width
        assert 0 <= top <= layout.height - BOX_HEIGHT
    for one, other in combinations(layout.boxes.values(), 2):
        assert abs(one[0] - other[0]) >= 100 or abs(one[1] - other[1]) >= BOX_HEIGHT
