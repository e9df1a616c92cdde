# Run with FACTER_sandbox set to a folder that the example may write in.
Json_setting { path => "${facts['sandbox']}/daemon.json" }

json_setting { 'log-driver': value => 'journald' }
json_setting { 'dns': value => ['192.0.2.53'] }
json_setting { 'debug': ensure => absent }
