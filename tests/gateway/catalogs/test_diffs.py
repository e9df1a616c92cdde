from muster_gateway.catalogs.diffs import hide_mounted_diffs


def test_only_files_with_content_from_a_mount_lose_their_diffs():
    mounted, module = "puppet:///private/key", "puppet:///modules/m/key"
    declared = [
        ("File", "either", {"source": [module, mounted], "show_diff": True}),
        ("File", "module", {"source": module}),
        ("Concat_file", "tagged", {"tag": "_etc_a"}),
        ("Concat_file", "named", {"path": "/etc/b"}),
        ("Concat_file", "plain", {}),
        ("Concat_fragment", "a", {"tag": ["_etc_a"], "source": mounted}),
        ("Concat_fragment", "b", {"target": "/etc/b", "source": mounted}),
        ("Concat_fragment", "c", {"target": "plain", "source": module}),
    ]
    resources = [{"type": kind, "title": title, "parameters": given} for kind, title, given in declared]
    hide_mounted_diffs(resources)
    hidden = [each["title"] for each in resources if each["parameters"].get("show_diff") is False]
    assert hidden == ["either", "tagged", "named"]
