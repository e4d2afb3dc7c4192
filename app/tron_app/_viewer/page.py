"""The replay viewer inside a page that needs nothing else."""

import base64
import gzip
import html
import json
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from tron_agents import Agent, Replay
from tron_app._templates import render
from tron_app._viewer.commentary import commentary, policy_for
from tron_app._viewer.frames import Json, frames_of
from tron_env import InputError

STATIC = Path(__file__).parents[1] / "static"


def viewer(games: Sequence[Json]) -> Markup:
    """The games travel as base64, so that nothing in them can end the script."""
    packed = base64.b64encode(gzip.compress(json.dumps(games).encode(), mtime=0)).decode()
    style, script = ((STATIC / f"viewer.{kind}").read_text("utf-8") for kind in ("css", "js"))
    script += f'gallery(document.getElementById("viewer"), "{packed}");'
    parts = f"<style>{style}</style>", f'<script type="module">{script}</script>'
    return Markup('<div id="viewer"></div>'.join(parts))


def replay_page(
    replays: Sequence[Replay], analyst: Agent | None, policy: Agent | None = None
) -> str:
    games = list(map(frames_of, replays))
    for one, replay in zip(games, replays, strict=True):
        if analyst:
            chosen = policy_for(replay.start, [policy] if policy else [])
            if policy and chosen is not policy:
                raise InputError(f"--policy {policy.name}: not a policy that can play these games")
            one["commentary"] = commentary(list(replay.positions()), analyst, chosen)
    return render("replay.html", title=" vs ".join(replays[0].agents), viewer=viewer(games))


def notebook_html(replay: Replay) -> str:
    """The entry point by which a `Replay` shows itself in a notebook."""
    page = html.escape(replay_page([replay], None))
    frame = 'sandbox="allow-scripts" title="A replay" style="width: 100%; height: 640px; border: 0"'
    return f'<iframe {frame} srcdoc="{page}"></iframe>'
