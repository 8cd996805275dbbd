"""What is particular to Google Cloud Storage."""

import itertools
import json
import os
import random
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from jobs import run_job, started_job
from logs import MIB, NAME, OBEDIENT, append, contents, do, following, joined, record

from harness.build import run
from harness.relay import LOSE_REPLY
from harness.stores import uploaders
from harness.waiting import wait_until

FILE = Path("logs") / NAME


def test_object_is_put_at_most_once_a_second_whatever_becomes_of_the_replies(bucket, fetch):
    """The emulator ignores conditions, so this can only see that they are sent."""
    times, fates = [], [None, (429, "rateLimitExceeded"), None, LOSE_REPLY]

    def fate(request):
        if request.method == "POST" and fates:
            assert "ifGenerationMatch=" in request.path
            times.append(time.monotonic())
            return fates.pop()

    bucket.relay.fate = fate
    generator = random.Random(0)
    with following("logs", bucket.url):
        for size in (10, 10, MIB, 9 * MIB, 10):
            append(FILE, record(generator.randbytes(size)))
            wait_until(lambda: sum(bucket.sizes().values()) >= FILE.stat().st_size)
    assert len(bucket.sizes()) == 2 and joined(contents(fetch())) == FILE.read_bytes()
    assert fates == []
    assert all(after - before > 1 for before, after in itertools.pairwise(times))


class Tokens(BaseHTTPRequestHandler):
    """Gives each service account the token that its key file's address ends in."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": self.path[1:], "expires_in": 3600}).encode())


def test_edited_key_file_mixes_no_jobs_events(bucket, spools, monkeypatch):
    key = run("openssl", "genpkey", "-algorithm", "RSA").stdout
    monkeypatch.delenv("STORAGE_EMULATOR_HOST")  # With that, nothing is signed.
    monkeypatch.setenv("API_ENDPOINT_OVERRIDE", bucket.relay.endpoint)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "key.json")
    with ThreadingHTTPServer(("127.0.0.1", 0), Tokens) as tokens:
        threading.Thread(target=tokens.serve_forever, daemon=True).start()

        def become(name):
            address = f"http://127.0.0.1:{tokens.server_port}/{name}"
            account = {"client_email": name, "private_key": key, "token_uri": address}
            Path("key.json").write_text(json.dumps(account | {"type": "service_account"}))

        become("first")
        with started_job(OBEDIENT, f"{bucket.url}/first", 30) as first:
            do(first, "pass")
            [uploader] = uploaders(spools)
            become("second")
            run_job("SummaryWriter(sys.argv[1])", f"{bucket.url}/second")
            signers = [request.headers["Authorization"] for request in bucket.relay.requests]
            assert set(signers) == {"Bearer first", "Bearer second"}
            wait_until(lambda: uploaders(spools) == [uploader])
            bucket.relay.requests.clear()
            os.kill(uploader, signal.SIGKILL)
            assert first.communicate("w.add_scalar('a', 0, 0); w.close()") == ("\n", "")
        tokens.shutdown()
    assert {each.headers["Authorization"] for each in bucket.relay.requests} == {"Bearer first"}
