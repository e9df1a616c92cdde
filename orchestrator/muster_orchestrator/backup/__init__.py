"""A fleet's keys and database in one file, and the way back."""
