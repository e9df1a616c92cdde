def test_graph_draws_a_cycle_in_red(muster):
    assert '"Notify[a]" -> "Notify[b]" [label=before, color=red];' in muster("graph", "--facts", "facts/b.yaml").stdout
    assert muster("graph", "--format", "svg").stdout.startswith("<svg")
