from tests.support.shop import ask


def cached(fleet):
    return [node["cached"] for node in ask(fleet, "run", "*", "--wait", "2m")["nodes"]]


def test_after_the_cache_is_cleared_each_node_compiles_once_and_the_audit_log_says_who_cleared_it(fleet):
    assert cached(fleet) == [True, True, True]
    cleared = ask(fleet, "cache", "clear")
    (entry,) = fleet.get("/audit", limit=1)["items"]
    assert (entry["actor"], entry["action"], entry["detail"]) == ("admin", "clear cache", {"epoch": cleared["epoch"]})
    assert cached(fleet) == [False, False, False]
    assert cached(fleet) == [True, True, True]
