"""Values beyond plain data: times, versions, binaries, URIs, iterators and objects."""
