"""One module for each subcommand.

Each defines `command` and imports its heavy parts only when it runs. Its first line is its summary in `muster --help`.
"""
