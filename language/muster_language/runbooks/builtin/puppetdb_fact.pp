# @summary Give the targets the facts that the fleet has stored for them.
# @param targets The nodes to look up.
plan puppetdb_fact(TargetSpec $targets) {
  $stored = puppetdb_fact(get_targets($targets).map |$target| { $target.name })
  $stored.each |$name, $known| { add_facts(get_target($name), $known) }
  return $stored
}
