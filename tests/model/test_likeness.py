from muster_model.likeness import OwnWords, group_changes


def planned(number, diff, error=None):
    name = f"web{number}.example.com"
    own = OwnWords.of(name, {"networking": {"ip": f"10.0.0.{number}", "interfaces": {"lo": {"ip": "127.0.0.1"}}}})
    change = {"resource": f"File[/etc/{name}]", "action": "changed", "exported": False}
    changes = [{**change, "parameters": [{"name": "content", "diff": diff}]}] if diff else []
    return {"name": name, "changes": changes, "error": error, "own_words": own.words}


def test_one_edit_is_one_change_whatever_names_addresses_and_other_lines_are_around_it():
    nodes = [planned(n, f"@@ -{n} +{n} @@\n memory {n}G\n-listen 10.0.0.{n}:80\n+listen web{n}:81\n") for n in (1, 12)]
    (group,) = group_changes(nodes)
    assert (group.names, group.changes[0]["resource"]) == (["web1.example.com", "web12.example.com"], "File[/etc/NODE]")
    assert group.changes[0]["parameters"][0]["diff"].endswith("-listen IP:80\n+listen HOST:81\n")


def test_different_edits_stay_apart_and_a_lone_nodes_is_shown_as_it_is():
    groups = group_changes([planned(1, "+peer 10.0.0.12\n"), planned(12, "+peer 10.0.0.12\n")])
    assert [group.changes[0]["parameters"][0]["diff"] for group in groups] == ["+peer 10.0.0.12\n"] * 2


def test_errors_are_grouped_too():
    (group,) = group_changes([planned(n, None, f"No key for web{n}.example.com") for n in (1, 2)])
    assert group.errors == ["No key for NODE"]


def test_facts_of_any_shape_are_taken():
    assert OwnWords.of("db", {"networking": {"ip": [], "interfaces": "none", "mac": ""}}).words == {"db": "NODE"}
