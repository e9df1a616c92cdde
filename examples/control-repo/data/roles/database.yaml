---
profile::base::owner: the data team
profile::database::max_connections: 200
