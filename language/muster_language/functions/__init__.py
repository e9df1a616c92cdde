"""The built-in functions, a file for each family."""
