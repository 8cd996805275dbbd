"""A stand-in for a name node and a data node of HDFS, over a folder.

As in Hadoop's file system specification, a rename onto a file that exists answers false.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit


class WebHdfs(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"webhdfs://127.0.0.1:{self.server_port}"
        self.is_away = False
        self.loses_data = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


def _status(path: Path) -> dict[str, object]:
    status = path.stat()
    return {
        "type": "DIRECTORY" if path.is_dir() else "FILE",
        "length": status.st_size,
        "modificationTime": status.st_mtime_ns // 10**6,
        "pathSuffix": path.name,
    }


class _Handler(BaseHTTPRequestHandler):
    server: WebHdfs

    def answer(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        path = self.server.folder / unquote(url.path).removeprefix("/webhdfs/v1").lstrip("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.is_away:
            return self.reply(503, b"")
        if query["op"] in ("APPEND", "CREATE", "OPEN") and "datanode" not in query:
            return self.reply(307, b"", f"http://{self.headers['Host']}{self.path}&datanode=1")
        try:
            self.reply(200, self.do(query, path, b"" if self.server.loses_data else body))
        except FileNotFoundError as error:
            cause = {"exception": "FileNotFoundException", "message": str(error)}
            self.reply(404, {"RemoteException": cause})

    def do(self, query: dict[str, str], path: Path, body: bytes) -> object:
        match query["op"]:
            case "GETFILESTATUS":
                return {"FileStatus": _status(path)}
            case "LISTSTATUS":
                return {"FileStatuses": {"FileStatus": list(map(_status, path.iterdir()))}}
            case "OPEN":
                return path.read_bytes()[int(query["offset"]) :][: int(query["length"])]
            case "APPEND" | "CREATE":
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb" if query["op"] == "CREATE" else "ab") as file:
                    file.write(body)
            case "MKDIRS":
                path.mkdir(parents=True, exist_ok=True)
            case "RENAME":
                if (target := self.server.folder / query["destination"].lstrip("/")).exists():
                    return {"boolean": False}
                path.rename(target)
            case "DELETE":
                path.unlink()
        return {"boolean": True}

    def reply(self, status: int, what: object, location: str = "") -> None:
        data = what if isinstance(what, bytes) else json.dumps(what).encode()
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(data)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(data)

    do_DELETE = do_GET = do_POST = do_PUT = answer
