"""Jobs that log to a URL, and take their uploader with them when they end."""

import re
import signal
import subprocess

import pytest
from containers import CONTAINER, IN_SHELL, PIPES, SLOW
from jobs import command, points

from harness.build import run
from harness.events import read_scalars
from harness.relay import HANG_UP

LOG = """
import ctypes, faulthandler
faulthandler.enable()
w = SummaryWriter(sys.argv[1])
print(flush=True)
sys.stdin.read()
for step in range(120):
    w.add_scalar("a", step, step)
"""


@pytest.mark.parametrize(
    ("wrap", "death", "status"),
    [
        ([], "ctypes.string_at(0)", -signal.SIGSEGV),
        ([], "os._exit(3)", 3),
        (IN_SHELL, "signal.raise_signal(signal.SIGTERM)", 128 + signal.SIGTERM),
    ],
    ids=["fault", "_exit", "SIGTERM"],
)
def test_last_words_include_the_upload(bucket, fetch, wrap, death, status):
    job = command(LOG + death, f"{bucket.url}/slow")
    assert run(*CONTAINER, *wrap, *job, env=SLOW, check=False).returncode == status
    assert read_scalars(fetch() / "slow") == {"a": points(120)}


def end_while_the_store_is_away(bucket, *wrap):
    job = [*CONTAINER, *wrap, *command(LOG + "os._exit(0)", f"{bucket.url}/run")]
    with subprocess.Popen(job, stderr=subprocess.PIPE, **PIPES) as outer:
        outer.stdout.readline()
        bucket.relay.fate = lambda request: HANG_UP
        said = outer.communicate(timeout=60)[1]
    return outer.returncode, said


def test_a_store_that_is_away_stops_no_death_and_is_named(bucket):
    status, said = end_while_the_store_is_away(bucket)
    assert (status, said.count("last events are not stored yet")) == (0, 1)


def test_the_launcher_counts_a_spool_that_ends_with_the_container_as_lost(bucket, monkeypatch):
    monkeypatch.setenv("TFEVENTD_TIMEOUT", "0.5")
    script = 'mkdir -p "$TFEVENTD_SPOOL"; mount -t tmpfs spool "$TFEVENTD_SPOOL" && exec "$@"'
    own_spool = ("--mount-proc", "sh", "-c", script, "sh", "tfeventd-run")
    status, said = end_while_the_store_is_away(bucket, *own_spool)
    assert status == 74
    # With the mark of the job's death.
    assert re.search(r"\b121 events are lost: they are in .*spools", said), said
