"""Logs to tfeventd with only a socket and protobuf, as docs/protocol.md describes.

First: protoc -I proto/tfeventd --python_out=examples events.proto protocol.proto
"""

import os
import socket
import struct

from events_pb2 import Summary
from protocol_pb2 import Reply, Request

with socket.socket(socket.AF_UNIX) as daemon, daemon.makefile("rb") as replies:
    daemon.connect(os.environ.get("TFEVENTD_SOCKET", "/run/tfeventd/tfeventd.sock"))

    def send(**fields: object) -> None:
        message = Request(**fields).SerializeToString()
        daemon.sendall(struct.pack("<I", len(message)) + message)

    def wait_until_done() -> None:
        while header := replies.read(4):
            reply = Reply.FromString(replies.read(*struct.unpack("<I", header)))
            if reply.HasField("refusal"):
                raise SystemExit(reply.refusal.message)
            if reply.HasField("done"):
                return
        raise SystemExit("the daemon hung up")

    send(hello={"version": 1})
    send(run=1, open={"name": b"from-a-socket"})
    wait_until_done()
    for step in range(10):
        summary = Summary(value=[{"tag": "loss", "simple_value": 0.5**step}])
        send(run=1, summary={"summary": summary.SerializeToString(), "step": step})
    send(run=1, close={})
    wait_until_done()
