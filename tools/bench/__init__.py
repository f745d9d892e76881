"""jprof's benchmarks: `make bench`, or `make bench ONLY=NAME`."""
