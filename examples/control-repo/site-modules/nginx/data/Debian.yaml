---
nginx::user: www-data
