---
nginx::worker_connections: 4096
