# nginx, and a placeholder page for each site.
class profile::web (
  Hash[String[1], Hash] $sites = {},
) {
  # A sandbox has no packages or services of its own, and must leave the host's alone.
  class { 'nginx':
    prefix        => $::root,
    manage_system => $::root == '',
  }
  contain nginx

  $sites.each |$site, $options| {
    $folder = "${::root}/srv/${site}"

    file { $folder:
      ensure => directory,
    }

    file { "${folder}/index.html":
      mode   => '0644',
      source => 'puppet:///modules/profile/index.html',
    }

    nginx::site { $site:
      folder => $folder,
      *      => $options,
    }
  }
}
