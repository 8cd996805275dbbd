"""Real processes for the tests and the benchmarks: the daemon, TensorBoard, the compiler."""
