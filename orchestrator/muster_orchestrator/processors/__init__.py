"""Report processors: Ruby programs, from modules or built in, that each see every report."""
