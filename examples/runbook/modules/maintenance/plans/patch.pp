# @summary Patch and reboot nodes a few at a time, each out of service meanwhile.
#
# It stops at the first batch that fails, and leaves that batch drained.
#
# @param targets The nodes to patch.
# @param batch How many are out of service at once.
# @param update The command that installs the patches.
# @param health A command that succeeds once a node is fit to serve.
# @param tries How often to run it before giving up.
# @param pause Seconds for open connections to end, and between tries.
# @param flags The folder for the file that tells the load balancer to leave a node alone.
plan maintenance::patch(
  TargetSpec $targets,
  Integer[1] $batch = 2,
  String[1] $update = 'apt-get -q update && DEBIAN_FRONTEND=noninteractive apt-get -qy upgrade',
  String[1] $health = 'curl --fail --silent http://localhost/',
  Integer[1] $tries = 12,
  Integer[0] $pause = 10,
  String[1] $flags = '/var/lib/maintenance',
) {
  $nodes = get_targets($targets)
  $nodes.slice($batch).each |$slice| {
    run_task_with('maintenance::traffic', $slice, 'drain') |$node| {
      { 'serve' => false, 'flag' => "${flags}/${node.name}" }
    }
    ctrl::sleep($pause)

    run_command($update, $slice, 'patch')
    run_task('muster::reboot', $slice, 'reboot')

    $healthy = ctrl::do_until(limit => $tries, interval => $pause) || {
      run_command($health, $slice, 'check health', _catch_errors => true).ok
    }
    unless $healthy {
      fail_plan("Not healthy, and still drained: ${slice.join(', ')}", 'maintenance/unhealthy')
    }

    run_task_with('maintenance::traffic', $slice, 'return to service') |$node| {
      { 'serve' => true, 'flag' => "${flags}/${node.name}" }
    }
    out::message("Back in service: ${slice.join(', ')}")
  }
  return({ 'patched' => $nodes })
}
