---
nginx::user: nginx
nginx::worker_connections: 1024
