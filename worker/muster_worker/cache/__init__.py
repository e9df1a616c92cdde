"""Catalogs that are known to be current without a compile: receipts, and the ones in memory."""
