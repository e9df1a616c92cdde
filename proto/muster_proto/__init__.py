"""Messages, identities and the RabbitMQ topology that the services share."""
