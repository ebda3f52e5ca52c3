"""One module for each driver: allocate, copy, compile, launch."""
