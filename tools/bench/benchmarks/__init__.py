"""One module for each benchmark.

A module's name is the benchmark's, its docstring's first line is the title, and its `run()`
prints the tables. It starts programs through `harness`, and `harness.need` skips it.
"""
