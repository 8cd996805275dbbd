import contextlib

import pytest
from machine import Machine


@pytest.fixture
def machine(tmp_path, shm):
    with contextlib.closing(Machine(tmp_path, shm)) as made:
        yield made
