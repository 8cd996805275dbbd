"""The requests that the board answers itself. TensorBoard gets all others, and any odd one.

Its own code takes 10 µs for each point, and knows no budget, no whole download and no live page.
"""

from __future__ import annotations

import functools
import io
import json
import re
from collections.abc import Callable, Iterable
from importlib import resources
from typing import Any

import werkzeug
from tensorboard import plugin_util
from tensorboard.backend.http_util import Respond

from ..._native import Curve
from .bands import with_same_steps
from .curves import PLUGIN, Curves
from .log import Log
from .news import News
from .values import metadata_of

_JSON = "application/json"


class _Request(werkzeug.Request):
    max_form_memory_size = 16 << 20  # It has the names of the selected runs.


class Routes:
    """A WSGI application."""

    def __init__(self, tensorboard: Any, path_prefix: str, log: Log, curves: Curves) -> None:
        self._tensorboard, self._log, self._curves = tensorboard, log, curves
        self._news = News(log, curves)
        self._path = re.compile(re.escape(path_prefix) + "(?:/experiment/[^/]*)?(/.*)")
        self._routes: dict[str, Callable[[_Request], Any]] = {
            "/": self._page,
            "/index.html": self._page,
            "/tfeventd/page.js": self._script,
            "/tfeventd/news": self._next_news,
            "/data/plugin/timeseries/timeSeries": self._time_series,
            "/data/plugin/scalars/tags": self._tags,
            "/data/plugin/scalars/scalars": self._scalars,
            "/data/plugin/scalars/scalars_multirun": self._scalars_of_runs,
            "/data/plugin/custom_scalars/scalars": self._custom_scalars,
            "/data/plugin/custom_scalars/download_data": self._scalars,
        }

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        self._log.note_request()
        path = self._path.fullmatch(environ.get("PATH_INFO", ""))
        if path and (route := self._routes.get(path[1])):
            request = _Request(environ)
            request.get_data()  # Keeps the body, for TensorBoard to read again.
            return (route(request) or self._original(request))(environ, start_response)
        return self._tensorboard(environ, start_response)

    def _original(self, request: _Request, **changes: str) -> werkzeug.Response:
        environ = {**request.environ, "wsgi.input": io.BytesIO(request.get_data()), **changes}
        return werkzeug.Response.from_app(self._tensorboard, environ, buffered=True)

    def _page(self, request: _Request) -> Any:
        script = f'<script src="tfeventd/page.js" data-edition="{self._news.edition()}"></script>'
        page = self._original(request, HTTP_ACCEPT_ENCODING="")
        page.data = page.data.replace(b"</head>", script.encode() + b"</head>", 1)
        return page

    def _script(self, request: _Request) -> Any:
        script = resources.files(__package__).joinpath("page.js").read_bytes()
        return Respond(request, script, "text/javascript")

    def _next_news(self, request: _Request) -> Any:
        return Respond(request, json.dumps(self._news.after(request.args.get("after", ""))), _JSON)

    def _time_series(self, request: _Request) -> Any:
        try:
            cards = json.loads(request.values["requests"])
            selected = json.loads(request.values.get("selected", "null"))
            answers = []
            for card in cards:
                if card["plugin"] != PLUGIN or not card.keys() <= {"plugin", "tag", "run"}:
                    return None
                runs = [card["run"]] if card.get("run") else None
                series = _by_name(self._curves.card(card["tag"], runs, selected), True)
                answers.append(b'%b, "runToSeries": %b}' % (json.dumps(card)[:-1].encode(), series))
        except (KeyError, TypeError, ValueError):
            return None
        return Respond(request, b"[%b]" % b",".join(answers), _JSON)

    def _tags(self, request: _Request) -> Any:
        html = functools.cache(plugin_util.markdown_to_safe_html)
        listed = {}
        for run in self._log.index.runs():
            listed[run.name] = {
                tag.name: {
                    "displayName": (metadata := metadata_of(tag)).display_name,
                    "description": html(metadata.summary_description),
                }
                for tag in run.tags(PLUGIN)
                if tag.is_scalar
            }
        for mean in self._curves.groups():
            tags = self._curves.tags_of_mean(mean)
            listed[mean] = {tag: {"displayName": tag, "description": ""} for tag in tags}
        return Respond(request, json.dumps({run: t for run, t in listed.items() if t}), _JSON)

    def _scalars(self, request: _Request) -> Any:
        """Only a download names a format."""
        run, tag, form = map(request.args.get, ("run", "tag", "format"))
        if run is None or tag is None:
            return None
        curve = self._curves.curve(run, tag, is_whole=form is not None)
        if curve is None:
            return None
        if form == "csv":
            return Respond(request, b"Wall time,Step,Value\r\n" + curve.csv(), "text/csv")
        return Respond(request, curve.json(False), _JSON)

    def _scalars_of_runs(self, request: _Request) -> Any:
        tags = request.form.getlist("tag")
        if len(tags) != 1:
            return None
        curves = self._curves.card(tags[0], request.form.getlist("runs"), None)
        return Respond(request, _by_name(curves, False), _JSON)

    def _custom_scalars(self, request: _Request) -> Any:
        answer = self._original(request, HTTP_ACCEPT_ENCODING="")
        if answer.status_code != 200 or not answer.json:
            return answer
        body = answer.json
        body["tag_to_events"] |= with_same_steps(
            self._log.index, self._curves, request.args["run"], body["tag_to_events"]
        )
        return Respond(request, body, _JSON)


def _by_name(curves: Iterable[tuple[str, Curve]], as_objects: bool) -> bytes:
    members = (b"%b:%b" % (json.dumps(run).encode(), c.json(as_objects)) for run, c in curves)
    return b"{%b}" % b",".join(members)
