# A database's settings, and a data folder that is set up once.
class profile::database (
  Integer[1] $max_connections = 100,
) {
  $data = "${::root}/srv/database"

  file { "${::root}/etc/database.conf":
    mode    => '0640',
    content => epp('profile/database.conf.epp', { 'data' => $data, 'max_connections' => $max_connections }),
  }

  file { $data:
    ensure => directory,
    mode   => '0700',
  }

  exec { 'set up the database':
    command => ['touch', 'ready'],
    path    => ['/usr/bin', '/bin'],
    cwd     => $data,
    creates => "${data}/ready",
  }
}
