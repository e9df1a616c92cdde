# The nginx package, its configuration and its service.
#
# @param prefix A folder that stands in for the root.
# @param manage_system False to write the configuration alone.
class nginx (
  String[1]  $user,
  Integer[1] $worker_connections,
  String     $prefix        = '',
  Boolean    $manage_system = true,
) {
  $folder = "${prefix}/etc/nginx"

  file { [$folder, "${folder}/conf.d"]:
    ensure => directory,
  }

  file { "${folder}/nginx.conf":
    mode    => '0644',
    content => template('nginx/nginx.conf.erb'),
    tag     => 'nginx_config',
  }

  if $manage_system {
    package { 'nginx':
      ensure => installed,
      before => File[$folder],
    }

    service { 'nginx':
      ensure => running,
      enable => true,
    }

    File <| tag == 'nginx_config' |> ~> Service['nginx']
  }
}
