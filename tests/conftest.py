"""What holds for a whole run. With workers, the process that gathers results loads only this."""

import os
import signal
import sys

import pytest

from harness.build import BUILD

# Also for that process, which imports the class of each warning that a worker reports.
sys.path.insert(0, str(BUILD / "python"))


def pytest_configure():
    # No test may reach the daemon that the developer's own jobs use.
    for name in ("TFEVENTD_SOCKET", "TFEVENTD_WHEN_FULL", "TFEVENTD_TIMEOUT"):
        os.environ.pop(name, None)
    # A shell starts a background job with SIGINT ignored, which the processes here would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter.stats.get("skipped"):
        reporter.write_line("\nA skipped test counts as a failure.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
