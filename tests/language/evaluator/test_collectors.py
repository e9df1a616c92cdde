from muster_language.code.node import Node
from tests.support.catalogs import by_reference, compiled, parameters, refusal


class Fleet:
    def __init__(self, **code_by_node):
        self.exports = [
            export | {"certname": name}
            for name, code in code_by_node.items()
            for export in compiled(code, node=Node(name)).exports
        ]

    def exported(self, type_name):
        return [export for export in self.exports if export["type"] == type_name]


def test_a_collector_realizes_and_overrides_what_it_selects():
    code = """
    User <| groups == 'OPS' and shell != 'zsh' or title == 'c' |> { groups +> 'new' }
    @user { 'a': groups => ['ops']; 'b': groups => ['ops'], shell => 'zsh'; 'c': }
    """
    assert parameters(code) == {"User[a]": {"groups": ["ops", "new"]}, "User[c]": {"groups": "new"}}


def test_a_tag_query_sees_the_tags_of_containers():
    code = "class tools { @package { 'a': } } include tools @package { 'b': } Package <| tag == 'tools' |>"
    assert list(parameters(code)) == ["Class[Tools]", "Package[a]"]


def test_a_virtual_define_runs_only_once_it_is_realized():
    code = "define d { notify { $title: } } @d { ['a', 'b']: } realize D['b']"
    assert list(parameters(code)) == ["D[b]", "Notify[b]"]


def test_an_empty_collector_does_not_break_a_chain():
    code = "notify { ['a', 'b']: } Notify['a'] -> User <| |> -> Notify['b']"
    assert parameters(code)["Notify[a]"] == {"before": ["Notify[b]"]}


def test_exports_stay_out_of_the_catalog():
    result = compiled("@@notify { 'a': message => 1 } Notify <<| |>>")
    assert by_reference(result) == {}
    assert [(each["title"], each["parameters"]) for each in result.exports] == [("a", {"message": 1})]


def test_a_collector_takes_other_nodes_exports_and_its_own_current_ones():
    fleet = Fleet(
        web1="@@file { '/1': content => Sensitive('pw'), tag => 'Lb' } @@file { '/other': }",
        lb="@@file { '/stale': tag => 'lb' }",
    )
    code = "@@file { '/own': tag => 'lb' } File <<| tag == 'lb' |>> { mode => '1' } File <<| title == '/1' |>>"
    result = compiled(code, node=Node("lb"), inventory=fleet)
    found = by_reference(result)
    assert list(found) == ["File[/own]", "File[/1]"]
    assert found["File[/1]"]["parameters"] == {"content": "pw", "tag": "Lb", "mode": "1"}
    assert found["File[/1]"]["sensitive_parameters"] == ["content"]
    assert result.reads.exports == {"File"}
    assert [each["title"] for each in result.exports] == ["/own"]


def test_two_nodes_that_export_one_title_are_both_named():
    fleet = Fleet(web1="@@notify { 'a': }", web2="@@notify { 'a': }")
    assert "exported by web2 and also exported by web1" in refusal("Notify <<| |>>", inventory=fleet)


def test_decrypted_text_in_an_export_is_kept_out_of_logs_and_errors():
    fleet = Fleet(web1="define d($key) { } @@d { 'a': key => 'hunter2' }")
    fleet.exports[0]["secrets"] = ["hunter2"]
    code = 'define d($key) { CALL("the key is ${key}") } D <<| |>>'
    result = compiled(code.replace("CALL", "notice"), inventory=fleet)
    assert (result.messages, result.secrets) == ([("notice", "the key is [redacted]")], {"hunter2"})
    assert "the key is [redacted]" in refusal(code.replace("CALL", "fail"), inventory=fleet)
