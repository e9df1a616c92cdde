# What every node has.
class profile::base (
  String[1] $owner,
) {
  file { ["${::root}/etc", "${::root}/srv"]:
    ensure => directory,
  }

  file { "${::root}/etc/motd":
    mode    => '0644',
    content => epp('profile/motd.epp', { 'owner' => $owner }),
  }
}
