"""All that TensorBoard's dashboards answer, for comparing one loader with another."""

import json
import urllib.parse

from harness.board import KEEP_EVERY_POINT, Board
from harness.waiting import wait_until

STATUSES = ["STATUS_UNKNOWN", "STATUS_SUCCESS", "STATUS_FAILURE", "STATUS_RUNNING"]


def sessions(board):
    request = {"experimentName": "", "allowedStatuses": STATUSES, "sliceSize": 10_000}
    return board.get("hparams/session_groups", request).get("sessionGroups", [])


def _pairs(listing):
    return [{"run": run, "tag": tag} for run, tags in listing.items() for tag in tags]


def answers(board):
    """By route and query. A blob's key, which is the loader's own, gives way to its bytes."""
    found = {}

    def ask(route, raw=False, **query):
        answer = board.get_bytes(route, **query) if raw else board.get(route, **query)
        assert answer is not None, f"{route} {query}:\n{board.log}"
        found[(route, *query.values())] = answer
        return answer

    def with_blobs(entries, route):
        for entry in entries:
            entry["query"] = board.get_bytes(route, **dict(urllib.parse.parse_qsl(entry["query"])))

    def card(plugin, **request):
        (answer,) = ask(
            "timeseries/timeSeries", requests=json.dumps([{"plugin": plugin, **request}])
        )
        return answer["runToSeries"]

    runs = ask("/data/runs")
    ask("timeseries/tags")
    for pair in _pairs(ask("scalars/tags")):
        ask("scalars/scalars", **pair)
        ask("scalars/scalars", raw=True, format="csv", **pair)
        card("scalars", tag=pair["tag"])
    ask("distributions/tags")
    for pair in _pairs(ask("histograms/tags")):
        ask("histograms/histograms", **pair)
        ask("distributions/distributions", **pair)
        card("histograms", **pair)
    for kind, blob in (("images", "individualImage"), ("audio", "individualAudio")):
        listing = ask(f"{kind}/tags")
        for pair in _pairs(listing):
            for sample in range(listing[pair["run"]][pair["tag"]]["samples"]):
                with_blobs(ask(f"{kind}/{kind}", sample=sample, **pair), f"{kind}/{blob}")
            for image in card("images", sample=0, **pair)[pair["run"]] if kind == "images" else ():
                image["imageId"] = board.get_bytes("timeseries/imageData", imageId=image["imageId"])
    texts = ask("text/tags")
    for tags in texts.values():
        tags.sort()
    for pair in _pairs(texts):
        ask("text/text", **pair)
    for pair in _pairs(ask("pr_curves/tags")):
        ask("pr_curves/pr_curves", **pair)
    for pair in _pairs(ask("mesh/tags")):
        parts = ask("mesh/meshes", **pair)
        parts.sort(key=lambda part: (part["step"], part["content_type"]))
        for part in parts:
            content = ["", "VERTEX", "FACE", "COLOR"][part["content_type"]]
            ask("mesh/data", raw=True, content_type=content, sample=0, step=part["step"], **pair)
    if ask("custom_scalars/layout"):
        for run in runs:
            ask("custom_scalars/scalars", run=run, tag=".*")
    for run, info in ask("graphs/info").items():
        if info["run_graph"]:
            ask("graphs/graph", raw=True, run=run)
        for tag in (tag for tag, has in info["tags"].items() if has["profile"]):
            ask("graphs/run_metadata", raw=True, run=run, tag=tag)
    for run in ask("projector/runs"):
        for embedding in ask("projector/info", run=run)["embeddings"]:
            ask("projector/tensor", raw=True, run=run, name=embedding["tensorName"])
    groups = found["hparams/session_groups",] = sessions(board)
    for session in (session for group in groups for session in group["sessions"]):
        del session["status"]  # The board knows better.
    return found


def _without_placeholders(answer):
    """Lightning's hp_metric of -1 is no point for our readers."""
    if isinstance(answer, dict):
        kept = {key: value for key, value in answer.items() if "hp_metric" not in str(key)}
        return {key: _without_placeholders(value) for key, value in kept.items()}
    if isinstance(answer, list):
        metric = {"tag": "hp_metric", "group": ""}
        named = [(it.get("name") if isinstance(it, dict) else it, it) for it in answer]
        return [
            _without_placeholders(it) for name, it in named if name not in (metric, "hp_metric")
        ]
    return answer


def active_dashboards(board):
    return {name for name, it in board.get("/data/plugins_listing").items() if it["enabled"]}


def compare_with_the_old_loader(logdir, home, python):
    """Returns the routes that both have answered alike."""
    flags = [f"--logdir={logdir}", f"--samples_per_plugin={KEEP_EVERY_POINT}"]
    flags += ["--reload_task=blocking", "--reload_interval=0", "--load_fast=false"]
    with (
        Board(home, *flags, python=python) as ours,
        Board(home, *flags, python=python, is_plain=True) as old,
    ):
        got, expected = answers(ours), _without_placeholders(answers(old))
        assert "tfeventd-board: read" in ours.wait_until_read().log
        assert got.keys() == expected.keys(), got.keys() ^ expected.keys()
        for key, answer in expected.items():
            assert got[key] == answer, key
        # The old projector decides in the background.
        wait_until(lambda: active_dashboards(ours) == active_dashboards(old), "the same tabs")
    return {route for route, *_ in got}
