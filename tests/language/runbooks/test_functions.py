import json

import pytest

from muster_model.actions import Script, Upload
from muster_model.runbooks import Run

RESULTS = {
    "a plan has a result only if it returns one": ("42", None),
    "return leaves the lambdas around it": ("[1, 2].each |$n| { return $n }", 1),
    "a TargetSpec is split, expanded and made unique": (
        "return get_targets(['b, a', 'all', get_target('b'), 'facts.role = web'])",
        ["b", "a", "c"],
    ),
    "a new Target has the parts of its URI and its alias": (
        """$t = Target.new(name => 'db', uri => 'ssh://u:p@a:22', target_alias => 'store', vars => { x => 1 })
        return [$t.host, $t.user, $t.port, $t.protocol, get_target('store').vars,
          run_command('x', $t).first['stdout']]""",
        ["a", "u", 22, "ssh", {"x": 1}, "x on a"],
    ),
    "a target's text has no password": ("""return "${Target('ssh://u:p@a')}" """, "ssh://u@a"),
    "features can be set and unset": (
        "return get_target('a').set_feature('x').set_feature('shell', false).features",
        ["puppet-agent", "x"],
    ),
    "the types match their values": (
        """$set = run_command('x', 'a')
        return [$set =~ ResultSet, $set.first =~ Result, $set =~ Iterable, [['a'], get_target('b')] =~ TargetSpec,
          1 =~ TargetSpec, $set =~ Boltlib::PlanResult, "${type($set)}"]""",
        [True, True, True, True, False, True, "ResultSet"],
    ),
    "a ResultSet is iterated, filtered and sliced": (
        """$set = run_command('fail b', $targets, _catch_errors => true)
        return [$set.map |$r| { $r.status }, $set.filter_set |$r| { $r.ok }.names, $set[0, 1].length, $set[-1].target,
          $set[5], $set.find('z'), $set.reduce(0) |$n, $r| { $n + 1 }, $set == ResultSet($set.results)]""",
        [["success", "failure", "success"], ["a", "c"], 2, "c", None, None, 3, True],
    ),
    "a Result is JSON in a string": (
        """return "${Result(get_target('a'), { k => 1 })}" """,
        '{"target":"a","action":"action","object":null,"status":"success","value":{"k":1}}',
    ),
    "no targets make no step": ("return run_task('no::such', []).empty", True),
    "a task's own sensitive value is wrapped": (
        """$r = Result(get_target('a'), { _sensitive => Sensitive('x') })
        return [$r.sensitive.unwrap, $r.to_data['value']]""",
        ["x", {"_sensitive": "Sensitive [value redacted]"}],
    ),
    "parameters that don't fit fail only their own target": (
        """return run_task_with('m::echo', $targets, _catch_errors => true) |$t| {
          if $t.name == 'a' { 'no hash' } else { ({ n => $t.name }) }
        }.map |$r| { [$r.target, $r.ok, $r['n']] }""",
        [["b", True, "b"], ["c", True, "c"], ["a", False, None]],
    ),
    "an unknown task can be caught": (
        "return catch_errors() || { run_task('m::nope', 'a') }.kind",
        "bolt/unknown-task",
    ),
    "an Error can be raised again": (
        "return catch_errors() || { fail_plan(Error('m', 'a/b', { k => 1 }, 'CODE')) }",
        {"kind": "a/b", "msg": "m", "details": {"k": 1}, "issue_code": "CODE"},
    ),
    "parallel blocks give their results in order": (
        "return parallelize(['a', 'b', 'c']) |$t| { return run_command('x', $t).first['stdout'] }",
        ["x on a", "x on b", "x on c"],
    ),
    "a parallel failure lists its indices": (
        """$e = catch_errors() || { parallelize(['a', 'b']) |$t| { run_command('fail b', $t).ok } }
        return [$e.kind, $e.details['failed_indices'], $e.details['results'][0], $e.details['results'][1].kind]""",
        ["bolt/parallel-failure", [1], True, "bolt/run-failure"],
    ),
    "wait without futures takes nested ones too": (
        "background() || { background() || { 2 } 1 } return wait()",
        [1, 2],
    ),
    "a future that runs out of time is an error": (
        """$slow = background('slow') || { ctrl::do_until() || { ctrl::sleep(9) } }
    background() || { 1 }.wait
    return [$slow.state, wait($slow, 1, _catch_errors => true)[0].kind, $slow.state]""",
        ["running", "bolt/future-timeout-error", "error"],
    ),
    "do_until gives up at its limit": ("return ctrl::do_until(limit => 3, interval => 1) || { false }", False),
    "files are found in files/ and then in the module": (
        """return [file::read('m/motd'), file::read('m/files/motd'), file::exists('m/scripts/go.sh'),
          file::exists('m/no'), file::readable('m/motd'), dir::children('m/files'), file::join('a/', '/b', 'c')]""",
        ["hello\n", "hello\n", True, False, True, ["motd", "tree"], "a/b/c"],
    ),
    "a download can be read": (
        "$path = download_file('/etc/motd', 'd', 'a').first['path'] return [$path, file::read($path)]",
        ["/downloads/d/a/motd", "hello"],
    ),
    "resources are kept on their target": (
        """$t = get_target('a')
        $t.set_resources([{ type => file, title => '/x', state => { mode => '1' }, events => [{ n => 1 }] }])
        $t.set_resources(ResourceInstance($t, File, '/x', { mode => '2' }, {}, [{ n => 2 }]))
        $r = $t.resource('file', '/x')
        return [$r['mode'], $r.events.length, $r.type, $r.reference, $r.set_state(k => 1), $t.resources.keys]""",
        ["2", 2, "File", "File[/x]", {"mode": "2", "k": 1}, ["File[/x]"]],
    ),
    "a prompt gives its default": (
        "return [prompt('?', 'default' => x), prompt::menu('?', [1, 2], 'default' => 2)]",
        ["x", 2],
    ),
    "$facts is a name like any other": ("$facts = { k => 1 } return $facts['k']", 1),
    "stored facts can be asked for": ("return run_plan('puppetdb_fact', 'a')", {"a": {"role": "role of a"}}),
    "results are aggregated": (
        "return run_plan('aggregate::count', $targets, task => 'm::echo', params => { k => 1 })",
        {"k": {"1": 3}},
    ),
    "a failed canary spares the rest": (
        """return run_plan('canary', $targets, command => 'fail a', _catch_errors => true).details['result_set']
          .map |$r| { $r.error.kind }""",
        ["puppetlabs.tasks/command-error", "canary/skipped-target", "canary/skipped-target"],
    ),
}

ERRORS = {
    "fail('no')": ("bolt/pal-error", "no"),
    "catch_errors() || { fail('no') }": ("bolt/pal-error", "no"),
    "catch_errors(['x/y']) || { fail_plan('no') }": ("bolt/plan-failure", "no"),
    "notice($nothing)": ("bolt/pal-error", "Unknown variable $nothing"),
    "notice($facts['os'])": ("bolt/pal-error", "Unknown variable $facts"),
    "file { '/x': }": ("bolt/pal-error", "apply block"),
    "include m": ("bolt/pal-error", "include() belongs in an apply block"),
    "run_command(1, 'a')": ("bolt/pal-error", "run_command() argument 1"),
    "run_command('fail a b', $targets)": ("bolt/run-failure", "failed on 2 targets"),
    "run_plan('m::nope')": ("bolt/unknown-plan", "m::nope"),
    "run_plan('m', targets => 'a', extra => 1)": ("bolt/pal-error", "no parameter named 'extra'"),
    "run_plan('m', targets => 'a')": ("bolt/pal-error", "nested"),
    "return(/x/)": ("bolt/invalid-plan-result", "/x/"),
    "get_target('a,b')": ("bolt.inventory/validation-error", "get_target()"),
    "get_targets('none*')": ("bolt.inventory/wildcard-error", "none*"),
    "background() || { wait() } wait()": ("bolt/parallel-failure", "1 target"),
    "download_file('/x', '../up', 'a')": ("bolt/validation-error", "relative path"),
    "upload_file('/etc/hostname', '/x', 'a')": ("bolt/pal-error", "upload_file()"),
    "run_task('m::echo', 'a', _noop => true)": ("bolt/pal-error", "noop"),
    "run_command('x', 'docker://a')": ("muster/unsupported", "docker"),
    "prompt('?')": ("bolt/no-tty-error", "prompt()"),
    "prompt::menu('?', [1])": ("bolt/no-tty-error", "prompt::menu()"),
    "run_container('x')": ("muster/unsupported", "run_container()"),
    "puppetdb_command('x', 1, {})": ("muster/unsupported", "puppetdb_command()"),
    "file::write('/x', '')": ("muster/unsupported", "file::write()"),
    "file::delete('/x')": ("muster/unsupported", "file::delete()"),
    "resolve_references([{ _plugin => x }])": ("muster/unsupported", "resolve_references()"),
    "add_to_group('a', 'web')": ("bolt.inventory/validation-error", "add_to_group()"),
    "remove_from_group('a', 'web')": ("bolt.inventory/validation-error", "remove_from_group()"),
}


@pytest.mark.parametrize("behaviour", RESULTS)
def test_results(rehearsal, behaviour):
    code, expected = RESULTS[behaviour]
    finish = rehearsal.plan(code)
    assert (finish.succeeded, finish.value) == (True, expected)


@pytest.mark.parametrize("code", ERRORS)
def test_an_error_has_its_kind_its_cause_and_its_place(rehearsal, code):
    finish, (kind, cause) = rehearsal.plan(code), ERRORS[code]
    assert (finish.succeeded, finish.value["kind"], finish.value["details"]["line"]) == (False, kind, 2)
    assert cause in finish.value["msg"]


def test_words_are_json_only_where_the_type_takes_that(rehearsal):
    words = {"text": "1", "number": "1", "list": "[1]", "secret": "12"}
    parameters = "String $text, Integer $number, $list, Sensitive[String] $secret, $later = $number + 1"
    finish = rehearsal.plan("return [$text, $number, $list, $secret.unwrap, $later]", parameters, words=words)
    assert finish.value == ["1", 1, [1], "12", 2]


def test_steps_carry_their_options(rehearsal):
    rehearsal.write(
        {"plans/inner.pp": "plan m::inner($nodes) { run_script('m/scripts/go.sh', $nodes, arguments => [1]) }"}
    )
    rehearsal.plan("""
        run_plan('m::inner', 'a', _run_as => 'www')
        upload_file('m/tree', '/srv', 'a', 'Copy it', _timeout => 5)
        muster::run($targets, noop => true, tags => [web])
        wait_until_available('a', wait_time => 30)
        run_command('x', 'a', _env_vars => { 'LIST' => [1], 'N' => 2 })""")
    script, upload, run, ping, command = rehearsal.steps
    assert script.action == Script("m/scripts/go.sh", script.action.file, ("1",), run_as="www")
    assert (upload.title, upload.timeout, upload.action.run_as) == ("Copy it", 5, None)
    assert isinstance(upload.action, Upload)
    assert (upload.action.folders, upload.action.tree[0].path) == (("tree", "tree/sub"), "tree/sub/x")
    assert run == Run("run", ["a", "b", "c"], noop=True, tags=("web",))
    assert (ping.action.kind, ping.wait) == ("ping", 30)
    assert command.action.variables == {"LIST": "[1]", "N": "2"}


def test_a_target_s_features_bear_on_the_choice_of_a_task_s_implementation(rehearsal):
    listed = [{"name": "echo.sh", "requirements": [feature]} for feature in ("fancy", "shell")]
    rehearsal.write({"tasks/echo.json": json.dumps({"implementations": listed})})
    rehearsal.plan("get_target('b').set_feature(fancy).set_feature(shell, false) run_task('m::echo', ['a', 'b'])")
    (step,) = rehearsal.steps
    needs = [[each.requirements for each in task.implementations] for task in (step.action, step.per_node["b"])]
    assert needs == [[("fancy",), ("shell",)], [()]]


def test_background_blocks_end_before_the_runbook_does(rehearsal):
    finish = rehearsal.plan("background('late') || { run_command('fail a', 'a') } return 1")
    assert (finish.value, len(rehearsal.steps)) == (1, 1)
    assert "Future 'late' failed" in rehearsal.messages[-1].text


def test_a_secret_and_what_is_made_of_it_are_in_no_title_message_or_error(rehearsal):
    code = """
        $line = "login ${secret.unwrap} ${secret.unwrap.upcase}"
        out::message($line)
        notice($line)
        run_task('m::echo', 'a', word => $secret)
        run_command("${line} fail a", 'a')"""
    finish = rehearsal.plan(code, "Sensitive $secret", words={"secret": "hunter2-pass"}, targets=[])
    task, command = rehearsal.steps
    shown = [command.title, finish.value["msg"], *(message.text for message in rehearsal.messages)]
    assert all("login" in text and "hunter2" not in text.lower() for text in shown), shown
    assert (task.action.parameters, task.action.sensitive) == ({"word": "hunter2-pass"}, ("word",))
    assert set(command.action.secrets) >= {"hunter2-pass", "HUNTER2-PASS"}


def test_lookups_use_plan_hierarchy_outside_apply_blocks(rehearsal):
    hiera = "{version: 5, hierarchy: [{name: a, path: node.yaml}], plan_hierarchy: [{name: b, path: plan.yaml}]}"
    rehearsal.write({"./hiera.yaml": hiera, "./data/node.yaml": "k: node", "./data/plan.yaml": "k: plan"})
    code = "return [lookup(k), apply('a') { notify { lookup(k): } }.first.catalog['resources'][-1]['title']]"
    assert rehearsal.plan(code).value == ["plan", "node"]


def test_an_apply_block_sees_variables_facts_and_classes_but_not_the_site(rehearsal):
    rehearsal.write({"./manifests/site.pp": "fail('the site')", "manifests/init.pp": "class m { notify { 'in m': } }"})
    finish = rehearsal.plan("""
        $name = 'mine'
        $first = get_target('a').set_var('tier', 'gold')
        apply_prep('a')
        return apply(['a', 'b'], _catch_errors => true) {
          include m
          if $role == 'role of b' { fail('not b') }
          notify { "${name} ${tier} ${facts['gathered']} ${trusted['extensions']['pp_role']} ${first.name}": }
        }.map |$r| { if $r.ok { $r.report['resource_statuses'].keys } else { $r.error.kind } }""")
    assert finish.value == [["Notify[in m]", "Notify[mine gold a web a]"], "bolt/apply-error"]
    assert rehearsal.steps[-1].nodes == ["a"]


def test_an_apply_block_may_hold_node_definitions_and_its_errors_have_their_places(rehearsal):
    code = """return apply(['a', 'b'], _catch_errors => true) {
      node a { notify { 'x': } }
      node default { fail('no') }
    }"""
    first, second = rehearsal.plan(code).value
    assert "Notify[x]" in first["value"]["report"]["resource_statuses"]
    assert "init.pp:4:22: no" in second["value"]["_error"]["msg"]


def test_an_apply_block_starts_no_step(rehearsal):
    finish = rehearsal.plan("apply('a') { run_command('x', 'a') }")
    assert (finish.value["kind"], rehearsal.steps) == ("bolt/apply-failure", [])
    assert "run_command() can't be called in an apply block" in finish.value["msg"]


def test_ruby_reads_results_and_can_start_steps_beside_other_futures(rehearsal):
    ruby = """
        Puppet::Functions.create_function(:'m::again') do
          dispatch(:again) { param 'ResultSet', :set }
          def again(set)
            set.select(&:ok?).map { |r| call_function('run_command', r['stdout'], r.target).first.value['stdout'] }
          end
        end"""
    rehearsal.write({"lib/puppet/functions/m/again.rb": ruby})
    finish = rehearsal.plan("return parallelize(['a', 'b']) |$t| { m::again(run_command('x', $t)) }")
    assert finish.value == [["x on a on a"], ["x on b on b"]]
