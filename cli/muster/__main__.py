"""Lets `python -m muster` stand for the `muster` command."""

from muster.main import main

main(prog_name="muster")
