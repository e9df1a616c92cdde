"""What a message is on the wire: packed, sealed and signed."""
