"""The replay viewer inside a page that needs nothing else."""

import base64
import gzip
import html
import json
import re
from collections.abc import Mapping
from pathlib import Path

from markupsafe import Markup

from tron_agents import Agent, Replay
from tron_app._templates import render
from tron_app._viewer.commentary import commentary, policy_for
from tron_app._viewer.frames import Json, frames_of
from tron_env import InputError

STATIC = Path(__file__).parents[1] / "static"
_IMPORT = re.compile(r"^import .*\n", re.MULTILINE)


def viewer(games: Mapping[int, Json]) -> Markup:
    """Of games by their numbers. They travel as base64, so that nothing in them ends the script."""
    numbered = [{**game, "number": number} for number, game in games.items()]
    packed = base64.b64encode(gzip.compress(json.dumps(numbered).encode(), mtime=0)).decode()
    style = (STATIC / "viewer/viewer.css").read_text("utf-8")
    script = f'{_script()}gallery(document.getElementById("viewer"), "{packed}");'
    parts = f"<style>{style}</style>", f'<script type="module">{script}</script>'
    return Markup('<div id="viewer"></div>'.join(parts))


def _script() -> str:
    """The viewer's modules joined into one, so their top-level names must all differ."""
    modules = (path.read_text("utf-8") for path in sorted(STATIC.glob("viewer/*.js")))
    return _IMPORT.sub("", "".join(modules))


def replay_page(
    replays: Mapping[int, Replay],
    analyst: Agent | None = None,
    policy: Agent | None = None,
    loser: str | None = None,
    caption: str = "",
) -> str:
    """Of games by their numbers. `loser` is the agent whose losing moves are marked."""
    games = {number: frames_of(replay) for number, replay in replays.items()}
    for number, replay in replays.items():
        if analyst:
            chosen = policy_for(replay.start, [policy] if policy else [])
            if policy and chosen is not policy:
                raise InputError(f"--policy {policy.name}: not a policy that can play these games")
            games[number]["commentary"] = commentary(replay, analyst, chosen, loser)
    title = " vs ".join(next(iter(replays.values())).agents)
    return render("replay.html", title=title, caption=caption, viewer=viewer(games))


def notebook_html(replay: Replay) -> str:
    """The entry point by which a `Replay` shows itself in a notebook."""
    page = html.escape(replay_page({1: replay}))
    frame = 'sandbox="allow-scripts" title="A replay" style="width: 100%; height: 640px; border: 0"'
    return f'<iframe {frame} srcdoc="{page}"></iframe>'
