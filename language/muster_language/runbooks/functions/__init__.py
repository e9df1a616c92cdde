"""The functions that only runbooks have, by family."""
