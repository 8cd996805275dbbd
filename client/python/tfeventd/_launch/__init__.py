"""tfeventd-run and its import hook, and the other commands that pip installs."""

import sys

from .._writers.imports import CALLBACKS
from .startup._tfeventd_import_hook import ImportWatch

# Also without tfeventd-run, the writers must learn when the job imports their originals.
sys.meta_path.insert(0, ImportWatch(CALLBACKS))
