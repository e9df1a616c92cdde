"""What stands in for a fleet when code is compiled with no server: saved facts, catalogs and exports."""
