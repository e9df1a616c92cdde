"""The file server: modules' files and plugins, from snapshots."""
