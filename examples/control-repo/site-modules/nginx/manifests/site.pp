# A server block that serves a folder of files.
define nginx::site (
  String[1]   $folder,
  Nginx::Port $port = 80,
) {
  include nginx

  file { "${nginx::folder}/conf.d/${title}.conf":
    mode    => '0644',
    content => epp('nginx/site.conf.epp', { 'site' => $title, 'port' => $port, 'folder' => $folder }),
    tag     => 'nginx_config',
  }
}
