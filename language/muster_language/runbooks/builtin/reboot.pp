# @summary Reboot the targets, and wait until they are back.
# @param targets The nodes to reboot.
# @param message What to tell those who are logged in.
# @param reboot_delay Seconds to wait first.
# @param reconnect_timeout Seconds that a node may take to come back.
# @param fail_plan_on_errors Whether a node that doesn't come back fails the runbook.
# @param disconnect_wait Seconds that a node may take to go down.
# @param retry_interval Not used, since a node says when it is back.
plan reboot(
  TargetSpec $targets,
  Optional[String] $message = undef,
  Integer[0] $reboot_delay = 1,
  Integer[0] $reconnect_timeout = 180,
  Boolean $fail_plan_on_errors = true,
  Integer[0] $disconnect_wait = 10,
  Integer[0] $retry_interval = 1,
) {
  return run_task('muster::reboot', $targets,
    message       => $message,
    delay         => $reboot_delay,
    _timeout      => 1 + $reboot_delay + $disconnect_wait + $reconnect_timeout,
    _catch_errors => !$fail_plan_on_errors,
  )
}
