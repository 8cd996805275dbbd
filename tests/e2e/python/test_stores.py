"""Runs the tests in stores/ against moto, in a network namespace that has only loopback."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.build import run
from harness.offline import offline


@pytest.mark.system
@pytest.mark.parametrize(
    "names",
    [
        "writers identity reading kills fsspec containers",
        pytest.param("trouble command s3", marks=pytest.mark.slow),
    ],
)
def test_object_stores(tmp_path, names):
    def passes(name):
        file = Path(__file__).parent / f"stores/offline_{name}.py"
        options = ("-p", "no:cacheprovider", f"--basetemp={tmp_path / name}")
        print(run(*offline(tmp_path), sys.executable, "-m", "pytest", *options, file).stdout)

    with ThreadPoolExecutor() as pool:
        list(pool.map(passes, names.split()))
