"""Two nodes, which are namespaces with host names of their own, log to one directory."""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

from harness.events import event_files
from harness.waiting import wait_until

HOSTS = ("node-a", "node-b")


@contextlib.contextmanager
def node(rank, port):
    script = f"""
import os, socket, sys
socket.sethostname({HOSTS[rank]!r})
os.execv(sys.executable, [sys.executable, "-m", "torch.distributed.run", *sys.argv[1:]])
"""
    command = [
        *("unshare", "--uts", *([] if os.geteuid() == 0 else ["--map-root-user"])),
        *(sys.executable, "-c", script),
        *("--nnodes=2", f"--node-rank={rank}", "--master-addr=127.0.0.1", f"--master-port={port}"),
        "--local-addr=127.0.0.1",
        Path(__file__).parent / "trainings/on_two_nodes.py",
    ]
    env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=env) as process:
        try:
            yield process
        finally:
            process.terminate()


def points(count):
    return [(step, 2.0 * step) for step in range(count)]


def test_two_nodes_with_a_daemon_each_log_to_one_directory(start_tensorboard, private_daemons):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    logs = Path("logs").resolve()
    with node(0, port) as first, node(1, port) as second:
        wait_until(lambda: len(event_files(logs / "shared")) == 2, "both nodes' files", 180)
        boards = [start_tensorboard(logs, loader) for loader in ("rust", "multi")]
        old = start_tensorboard(logs / "nodes", "py")
        for count in (10, 20):
            for rank, host in enumerate(HOSTS):
                assert old.scalars(host, "total", count) == points(count)
                for board in boards:
                    assert board.scalars(f"nodes/{host}", "total", count) == points(count)
                    assert board.scalars("shared", f"rank{rank}", count) == points(count)
            if count == 10:
                assert len(private_daemons.pids()) == 2
                for process in (first, second):
                    process.stdin.write(b"\n")
                    process.stdin.close()
        assert [first.wait(120), second.wait(120)] == [0, 0]

    assert sorted(file.name.split(".")[4] for file in event_files(logs / "shared")) == list(HOSTS)
    cold = start_tensorboard(logs, "py")
    for rank in range(2):
        assert cold.scalars("shared", f"rank{rank}", 20) == points(20)
