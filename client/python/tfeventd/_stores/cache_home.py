"""Where the caches are."""

import os


def cache_folder(name: str) -> str:
    home = os.environ.get("XDG_CACHE_HOME", "")
    home = home if os.path.isabs(home) else os.path.expanduser("~/.cache")
    return os.path.join(home, "tfeventd", name)
