"""Carries out the tasks, commands and scripts of jobs."""
