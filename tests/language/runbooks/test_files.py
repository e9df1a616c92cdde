import pytest

from muster_language import FolderTree, describe_runbooks, validate_files, validate_named_files
from muster_model.runbooks import RunbookInfo, RunbookParameter
from tests.support.repos import write_files

EVERY_STEP = """
    description: All of them
    parameters:
      targets: {type: TargetSpec}
      word: {type: String, default: $plain, description: A word}
      flag: {type: Boolean, default: false}
    steps:
      - {command: fail a, targets: $targets, catch_errors: true, name: tried, env_vars: {K: v}, description: Try}
      - {script: m/scripts/go.sh, targets: [a, b], arguments: ["${word}!"], run_as: www}
      - {task: m::echo, targets: a, name: said, parameters: {quoted: '$word', double: "a \\"${word}\\"", n: 1}}
      - {upload: m/motd, destination: /x, targets: a}
      - {download: /etc/motd, destination: d, targets: a}
      - {plan: muster::run, targets: b, parameters: {noop: true}}
      - name: applied
        targets: c
        resources:
          - {package: nginx}
          - {class: m}
          - {type: notify, title: $word, parameters: {withpath: true}}
      - name: count
        eval: |
          $failed = $tried.error_set
          $failed.count + 1
      - message: $count
      - verbose: >
          $folded
    return: [$said.first.value, $count, $flag, $applied.ok]
"""
FAULTS = {
    "init.pp": ("plan m() {\n  $x = \n}", 3, "Syntax error"),
    "other.pp": ("\nplan m::another() {}", 2, "for the plan m::other"),
    "function.pp": ("function m::function() {}", 1, "must define a plan"),
    "resource.pp": ("plan m::resource() {\n  file { '/x': }\n}", 2, "apply block"),
    "empty.yaml": ("", 1, "list of steps"),
    "key.yaml": ("steps:\n  - comand: x\n", 2, "one of the keys"),
    "typo.yaml": ("steps:\n  - command: x\n    target: a\n", 3, "Did you mean targets"),
    "needs.yaml": ("steps:\n  - upload: x\n", 2, "destination and targets"),
    "twice.yaml": ("parameters: {x: }\nsteps:\n  - {eval: 1, name: x}\n", 3, "already"),
    "code.yaml": ("steps:\n  - eval: |\n      $a = 1\n      $b = ]\n", 4, "Syntax error"),
    "type.yaml": ("parameters:\n  x: {type: '1 +'}\nsteps: []\n", 2, "not a type"),
    "bare.yaml": ("steps:\n  - {targets: a, resources: [{type: file}]}\n", 2, "a type and a title"),
}


def test_every_kind_of_yaml_step_runs(rehearsal):
    rehearsal.write({"plans/init.yaml": EVERY_STEP, "manifests/init.pp": "class m {}"})
    finish = rehearsal.run()
    assert finish.value == [{"quoted": "$word", "double": 'a "$plain"', "n": 1}, 2, False, True]
    command, script, *_, run, _, apply = rehearsal.steps
    assert (command.title, command.action.variables) == ("Try", {"K": "v"})
    assert (script.nodes, script.action.arguments, script.action.run_as, run.noop) == (
        ["a", "b"],
        ("$plain!",),
        "www",
        True,
    )
    before = {each["title"]: each.get("parameters", {}).get("before") for each in apply.action.catalog["resources"]}
    assert (before["nginx"], before["M"]) == (["Class[M]"], ["Notify[$plain]"])
    assert [(each.level, each.text) for each in rehearsal.messages] == [("message", "2"), ("info", "$folded\n")]


def test_an_error_in_yaml_code_names_its_line(rehearsal):
    rehearsal.write({"plans/init.yaml": "steps:\n  - message: x\n  - eval: $nothing\n"})
    error = rehearsal.run(targets=[]).value
    assert (error["kind"], error["details"]["line"]) == ("bolt/evaluation-error", 3)


@pytest.mark.parametrize(
    ("file", "text"),
    [("init.pp", "plan m() {\n  return 1\n}\n"), ("init.yaml", "steps:\n- {eval: 1, name: n}\nreturn: $n\n")],
)
def test_a_file_saved_on_windows_runs(rehearsal, file, text):
    rehearsal.write({f"plans/{file}": text.replace("\n", "\r\n").encode("utf-8-sig")})
    assert rehearsal.run(targets=[]).value == 1


@pytest.mark.parametrize("file", FAULTS)
def test_validation_names_the_line_of_a_fault(tmp_path, compiler, file):
    text, line, cause = FAULTS[file]
    write_files(
        tmp_path, {f"modules/m/plans/{file}": text, "modules/m/plans/good.pp": "plan m::good() { apply(a) {} }"}
    )
    (error,) = validate_files(compiler.environment(FolderTree(tmp_path))).errors
    assert (error.place.source.path, error.place.line) == (f"modules/m/plans/{file}", line)
    assert cause in str(error)


def test_a_module_s_own_folder_and_single_files_are_validated_too(tmp_path, compiler):
    files = {"metadata.json": "{}", "plans/init.pp": "plan m() {}", "plans/bad.yaml": "steps: 1"}
    environment = compiler.environment(FolderTree(write_files(tmp_path, files)))
    for found in (validate_files(environment), validate_named_files(environment, ["plans/init.pp", "plans/bad.yaml"])):
        assert [error.place.source.path for error in found.errors] == ["plans/bad.yaml"]


def test_runbooks_describe_themselves(tmp_path, compiler):
    documented = """
        # @summary Short.
        #
        # Longer.
        # @param [String] word A word,
        #   on two lines.
        # @api private
        plan m::deep::one(String[1] $word = join(['a', ')'], ','), Sensitive $secret) {}"""
    files = {"deep/one.pp": documented, "init.yaml": EVERY_STEP, "broken.pp": "plan", "Not-One.pp": ""}
    write_files(tmp_path / "modules/m/plans", files)
    found = {each.name: each for each in describe_runbooks(compiler.environment(FolderTree(tmp_path)))}
    word = RunbookParameter("word", "String[1]", "join(['a', ')'], ',')", "A word, on two lines.")
    secret = RunbookParameter("secret", "Sensitive", sensitive=True)
    assert found["m::deep::one"] == RunbookInfo("m::deep::one", "Short.", "Longer.", (word, secret), private=True)
    assert found["m"].parameters[1] == RunbookParameter("word", "String", "'$plain'", "A word")
    assert [name for name, each in found.items() if "error" in each.summary] == ["m::broken"]
    assert {"facts", "reboot", "canary", "muster::run"} <= found.keys()
