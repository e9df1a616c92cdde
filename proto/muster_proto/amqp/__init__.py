"""RabbitMQ: its topology, the connection to it, and requests with replies over it."""
