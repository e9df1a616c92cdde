"""Compiling with no server: saved facts, catalogs and exports stand in for the fleet."""
