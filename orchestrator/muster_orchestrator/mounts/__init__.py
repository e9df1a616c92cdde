"""The mounts of `fileserver.conf`. Nothing here needs the database, so `muster apply` serves them the same way."""
