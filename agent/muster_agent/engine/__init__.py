"""Applies a catalog: the graph, the run, its memory and its report."""
