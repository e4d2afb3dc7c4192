"""The replay viewer inside a page that needs nothing else."""

import base64
import gzip
import html
import itertools
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from markupsafe import Markup

from tron_agents import Agent, Replay
from tron_app._templates import STATIC, render
from tron_app._viewer import outcome
from tron_app._viewer.commentary import commentary
from tron_app._viewer.frames import Json, frames_of
from tron_app._viewer.notes import policy_for
from tron_env import InputError
from tron_env._core.position import drawing_of
from tron_env._util.drawing import SEAT_COLOURS

PAGE_GAMES = 10
_IMPORT = re.compile(r"^import .*\n", re.MULTILINE)


def viewer(replays: Mapping[int, Replay], film: Callable[[Replay], Json]) -> Markup:
    """Of games by their numbers. They travel as base64, so that nothing in them ends the script."""
    films = [{**film(replay), "number": number} for number, replay in replays.items()]
    packed = base64.b64encode(gzip.compress(json.dumps(films).encode(), mtime=0)).decode()
    stills = {k: _still(replays[k]) for k in itertools.islice(replays, PAGE_GAMES)}
    return Markup(render("viewer.html", stills=stills, script=Markup(_script()), packed=packed))


def _still(replay: Replay) -> Json:
    """What stands in for a game where scripts do not run."""
    drawing = drawing_of(replay.end)
    width, height = drawing.used or (drawing.width, drawing.height)
    return {
        "board": Markup(replace(drawing, width=width, height=height).svg()),
        "seats": zip(replay.agents, outcome.results(replay.end), SEAT_COLOURS, strict=False),
        "summary": outcome.summary(replay),
    }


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

    def film(replay: Replay) -> Json:
        if not analyst:
            return frames_of(replay)
        chosen = policy_for(replay.start, [policy] if policy else [])
        if policy and chosen is not policy:
            raise InputError(f"--policy {policy.name}: not a policy that can play these games")
        return {**frames_of(replay), "commentary": commentary(replay, analyst, chosen, loser)}

    title = " vs ".join(next(iter(replays.values())).agents)
    return render("replay.html", title=title, caption=caption, viewer=viewer(replays, film))


def notebook_html(replay: Replay) -> str:
    """The entry point by which a `Replay` shows itself in a notebook."""
    page = html.escape(replay_page({1: replay}))
    frame = 'sandbox="allow-scripts" title="A replay" style="width: 100%; height: 640px; border: 0"'
    return f'<iframe {frame} srcdoc="{page}"></iframe>'
