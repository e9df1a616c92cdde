import json

import pytest

from muster_model.actions import REDACTED, Command, decode_action, encode_action
from muster_model.errors import Refused
from muster_model.tasks import TaskLibrary, UnknownTask, read_word


def library(**modules):
    """Each module is a mapping of paths to text, or to metadata."""
    files = {
        f"site/{module}/{path}": (text if isinstance(text, str) else json.dumps(text)).encode()
        for module, paths in modules.items()
        for path, text in paths.items()
    }
    return TaskLibrary({name: f"site/{name}" for name in modules}, {path: path for path in files}, files.__getitem__)


def test_a_task_is_a_well_named_file_at_the_top_of_the_tasks_folder():
    names = [
        "init.sh",
        "plain",
        "only.json",
        "notes.md",
        "a.conf",
        "Upper.sh",
        "with-dash.sh",
        "deep/inner.sh",
        "a.b.sh",
    ]
    found = library(shop={f"tasks/{name}": "" for name in names}).names()
    assert [name for name in found if name.startswith("shop")] == ["shop", "shop::only", "shop::plain"]


def test_a_modules_task_takes_the_place_of_a_built_in_one_which_keeps_its_long_name():
    tasks = library(service={"tasks/init.sh": ""})
    assert [tasks.find(name).builtin for name in ("service", "muster::service", "package")] == [
        None,
        "service",
        "package",
    ]


@pytest.mark.parametrize("name", ["absent", "shop::absent", "shop::", "shop::a::b", "shop::../x", ""])
def test_an_unknown_task_is_named(name):
    with pytest.raises(UnknownTask, match="Could not find a task"):
        library(shop={"tasks/init.sh": "", "tasks/a.sh": ""}).find(name)


@pytest.mark.parametrize("text", ["", "\ufeff{}\r\n", '{"identifiers": {}, "parameters": null}'])
def test_metadata_may_be_empty_or_saved_on_windows(text):
    assert library(shop={"tasks/init.sh": "", "tasks/init.json": text}).find("shop").parameters is None


def test_an_implementation_has_its_own_files_and_input_method_before_the_tasks():
    metadata = {
        "input_method": "stdin",
        "files": ["shop/files/data/"],
        "implementations": [
            {"name": "far.sh", "remote": True},
            {"name": "one.sh", "requirements": ["shell"], "input_method": "environment", "files": ["util/lib/a.rb"]},
            {"name": "two.rb"},
        ],
    }
    files = ["tasks/far.sh", "tasks/one.sh", "tasks/two.rb", "files/data/x/y", "files/data/.hidden", "files/database"]
    task = library(shop={"tasks/init.json": metadata, **dict.fromkeys(files, "")}, util={"lib/a.rb": ""}).find("shop")
    assert [
        (each.executable.path, each.input_method, [f.path for f in each.files]) for each in task.implementations
    ] == [
        ("shop/tasks/one.sh", "environment", ["util/lib/a.rb", "shop/files/data/x/y"]),
        ("shop/tasks/two.rb", "stdin", ["shop/files/data/x/y"]),
    ]


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ("{", "init.json"),
        ({"parameters": []}, "parameters"),
        ({"parameters": {"Bad": {}}}, "'Bad' is not a valid name"),
        ({"input_method": "pigeon"}, "input_method"),
        ({"implementations": [{"name": "absent.sh"}]}, "absent.sh"),
        ({"implementations": [{"name": "../manifests/init.pp"}]}, "not in site/shop/tasks"),
        ({"files": ["shop/manifests/init.pp"]}, "not a plain path"),
        ({"files": ["shop/files/../manifests/init.pp"]}, "not a plain path"),
        ({"files": ["other/files/a"]}, "no module 'other'"),
        ({"files": ["shop/files/data"]}, "ends in a slash"),
    ],
)
def test_bad_metadata_is_refused_with_its_cause(metadata, cause):
    files = {"tasks/init.sh": "", "tasks/init.json": metadata, "manifests/init.pp": "", "files/data/a": ""}
    with pytest.raises(Refused, match=cause):
        library(shop=files).find("shop")


def test_two_executables_need_implementations_to_choose_between_them():
    with pytest.raises(Refused, match=r"init\.ps1 and init\.sh"):
        library(shop={"tasks/init.sh": "", "tasks/init.ps1": ""}).find("shop")


def test_a_default_stands_in_for_an_absent_or_null_value_and_a_sensitive_value_is_not_shown():
    parameters = {"a": {"default": 1}, "b": {"default": False}, "c": {"default": None}, "key": {"sensitive": True}}
    task = library(shop={"tasks/init.sh": "", "tasks/init.json": {"parameters": parameters}}).find("shop")
    values = task.with_defaults({"a": None, "key": "made-up"})
    assert task.action(values).inputs() == {"a": 1, "b": False, "c": None, "key": REDACTED}
    with pytest.raises(Refused, match="no parameter named 'd'"):
        task.with_defaults({"d": 1})


def test_a_script_is_found_in_the_files_folder_first_and_never_outside_its_module():
    scripts = library(shop={"files/a.sh": "", "a.sh": "", "scripts/b.sh": ""})
    assert scripts.script("shop/a.sh").digest == "site/shop/files/a.sh"
    assert scripts.script("shop/scripts/b.sh").path == "b.sh"
    with pytest.raises(Refused, match="Could not find a script"):
        scripts.script("shop/../../site/shop/a.sh")


def test_a_word_is_json_only_if_all_of_it_is():
    assert [read_word(word) for word in ("7", "007", "[1]", "NaN", "", "a b", "null")] == [
        7,
        "007",
        [1],
        "NaN",
        "",
        "a b",
        None,
    ]


def test_an_action_with_a_field_that_is_not_known_is_not_carried_out_without_it():
    content = encode_action(Command("true"))
    assert decode_action(content) == Command("true")
    with pytest.raises(Refused, match="newer muster"):
        decode_action(content.replace(b"{", b'{"only_if": "never", ', 1))
