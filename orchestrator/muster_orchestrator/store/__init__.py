"""The SQL store: its tables, its migrations and what it encrypts."""
