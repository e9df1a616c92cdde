"""The language in which people name nodes, for targets and for the rules of node groups."""
