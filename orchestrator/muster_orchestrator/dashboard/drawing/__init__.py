"""The geometry of charts and graphs, which templates turn into SVG."""
