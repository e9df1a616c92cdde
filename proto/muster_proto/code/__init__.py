"""Finds code in folders and git repositories, and reads it as snapshots, for the command line and for webhooks."""
