"""A run at the daemon: its location, its settings, its ending, and what can go wrong."""
