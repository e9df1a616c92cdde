# @summary Run a task, a command or a script on a few targets, and on the rest only if those succeed.
# @param targets The nodes to act on.
# @param task The task to run.
# @param command The command to run.
# @param script The script to run.
# @param params Its parameters and options.
# @param canary_size How many go first.
plan canary(
  TargetSpec $targets,
  Optional[String] $task = undef,
  Optional[String] $command = undef,
  Optional[String] $script = undef,
  Hash[String, Data] $params = {},
  Integer[0] $canary_size = 1,
) {
  $choices = { run_task => $task, run_command => $command, run_script => $script }
  $how = { caller => canary, choices => $choices, params => $params + { _catch_errors => true } }
  $all = get_targets($targets)
  $canaries = run_plan('muster::one_action', $all[0, $canary_size], $how)
  $rest = $all - $canaries.targets
  $others = if $canaries.ok {
    run_plan('muster::one_action', $rest, $how).results
  } else {
    $rest.map |$target| {
      Result($target, { _error => { kind => 'canary/skipped-target', msg => 'A canary failed', details => {} } })
    }
  }
  $results = ResultSet($canaries.results + $others)
  unless $results.ok {
    fail_plan("canary failed on or skipped ${results.error_set.count} targets", 'bolt/run-failure', { result_set => $results })
  }
  return $results
}
