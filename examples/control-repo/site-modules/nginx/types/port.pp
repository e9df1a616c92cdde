type Nginx::Port = Integer[1, 65535]
