"""The classes that take the place of the original writers. `route` says how."""
