"""Resources, and the catalog that holds them."""
