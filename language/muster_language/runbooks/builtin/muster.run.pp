# @summary Have the targets make an ordinary run.
# @param targets The nodes to run.
# @param noop Only say what would change.
# @param tags Apply only the resources that have one of these.
# @param skip_tags Leave out the resources that have one of these.
plan muster::run(TargetSpec $targets, Boolean $noop = false, Array[String[1]] $tags = [], Array[String[1]] $skip_tags = []) {
  return muster::run($targets, noop => $noop, tags => $tags, skip_tags => $skip_tags)
}
