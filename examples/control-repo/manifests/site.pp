# In a fleet from `muster up`, the fact `sandbox` names a folder that stands in for the node's root.
$root = $facts['sandbox'].lest || { '' }

# A real fleet would put the role in each certificate. The local one has a database and some web servers.
$role_name = $trusted['extensions']['pp_role'].lest || {
  $trusted['hostname'] ? {
    'node3' => 'database',
    default => 'web',
  }
}

node default {
  include "role::${role_name}"
}
