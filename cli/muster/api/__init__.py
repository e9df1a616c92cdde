"""What stands behind the public Python API. Import its names from `muster` itself."""
