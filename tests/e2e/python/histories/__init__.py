"""Random histories of a run, and two ways to make one happen."""
