"""The nouns that cross packages, each with its one set of rules. Nothing here does I/O."""
