"""tfeventd-run and its import hook, and the other commands that pip installs."""
