"""An environment's files: where they are, and the one door through which a compile reads them."""
