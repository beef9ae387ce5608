"""Machine code: compiling it, caching it, loading it and calling it."""
