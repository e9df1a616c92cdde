# @summary Run whichever of a task, a command and a script is given.
# @api private
plan muster::one_action(String $caller, TargetSpec $targets, Hash[String, Optional[String]] $choices, Hash $params) {
  $given = $choices.filter |$function, $subject| { $subject }
  if $given.length != 1 {
    fail_plan("${caller} needs just one of a task, a command and a script", "${caller}/invalid-params")
  }
  return call($given.keys[0], $given.values[0], $targets, $params)
}
