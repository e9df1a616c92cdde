"""The types of the concat module: a file that is put together from fragments."""
