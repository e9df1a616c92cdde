# @summary Gather the targets' facts, so that the runbook can read them.
# @param targets The nodes to ask.
plan facts(TargetSpec $targets) {
  $results = run_task('muster::facts', $targets, _catch_errors => true)
  $results.ok_set.each |$result| { add_facts($result.target, $result.value) }
  return $results
}
