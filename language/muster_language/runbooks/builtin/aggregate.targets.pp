# @summary Run a task, a command or a script, and list the targets that gave each value.
# @param targets The nodes to act on.
# @param task The task to run.
# @param command The command to run.
# @param script The script to run.
# @param params Its parameters and options.
plan aggregate::targets(
  TargetSpec $targets,
  Optional[String] $task = undef,
  Optional[String] $command = undef,
  Optional[String] $script = undef,
  Hash[String, Data] $params = {},
) {
  $choices = { run_task => $task, run_command => $command, run_script => $script }
  return aggregate::targets(run_plan('muster::one_action', $targets, caller => aggregate, choices => $choices, params => $params))
}
