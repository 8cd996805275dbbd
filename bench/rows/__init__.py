"""Each module here lists rows of the benchmark in ROWS."""
