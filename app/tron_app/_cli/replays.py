"""`tron replay`."""

import itertools
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tron_app import _output as output
from tron_app._cli import options as shared


def replay(
    files: Annotated[
        list[Path], Argument(help="Replay files, 2010 records, lists of moves or tournaments.")
    ],
    lost_by: Annotated[
        str | None, Option(metavar="NAME", help="Only the games that this agent lost.")
    ] = None,
    gif: Annotated[
        Path | None, shared.path_option("A new file for an animation of one game.")
    ] = None,
    html: Annotated[
        Path | None, shared.path_option("A new file for a page with up to 10 games.")
    ] = None,
    number: Annotated[
        int | None,
        Option(min=1, help="The game for --gif, and the first for --html.", show_default="1"),
    ] = None,
    analyst: Annotated[
        str | None,
        Option(help="The search that comments in --html, or none.", show_default="expert"),
    ] = None,
    policy: Annotated[
        str | None, Option(help="Whose probabilities --html shows.", show_default="the shipped one")
    ] = None,
    game: Annotated[str | None, Option(help="The game of a typed list of moves.")] = None,
    option: shared.GameOptions = None,
    as_json: shared.Json = False,
) -> None:
    """Check that games follow the rules to their end, and list their results.

    With --gif or --html it reads only the games that they show, unless --json asks for all.
    """
    import tron_agents
    from tron_agents._arena.loading import lazy_replays
    from tron_app._cli import replay_output
    from tron_app._viewer.gif import animation
    from tron_app._viewer.page import PAGE_GAMES, replay_page
    from tron_env._util.files import check_new

    analyses = (analyst or "").lower() != "none"
    shared.only_with("--gif or --html", gif or html, number=number)
    shared.only_with("--html", html, analyst=analyst, policy=policy)
    shared.only_with("an analyst", analyses, policy=policy)
    if gif and gif == html:
        output.fail("--gif and --html name the same file; choose another")
    for path in filter(None, (gif, html)):
        check_new(path)
    search = tron_agents.make(analyst or "expert", seed=0) if analyses else None
    shown_policy = tron_agents.make(policy) if policy else None
    options = shared.game_options(tron_agents.load_replays, option)
    loaders = (load for file in files for load in lazy_replays(file, game, options))
    games: replay_output.Numbered = enumerate(loaders, 1)
    if lost_by is not None:
        games = replay_output.lost_by(lost_by, games)
    rows: list[replay_output.Row] = []
    if gif or html:
        rows, shown = replay_output.select(games, number or 1, PAGE_GAMES if html else 1, as_json)
        if gif:
            replay_output.write(gif, animation(shown[min(shown)]))
        if html:
            later = dict(itertools.islice(games, replay_output.MAX_COUNTED))
            games = itertools.chain(later.items(), games)
            extent = replay_output.extent(list(shown), list(later), lost_by)
            page = replay_page(shown, search, shown_policy, lost_by, extent)
            replay_output.write(html, page.encode(errors="replace"))
            if extent:
                advice = f" --number {min(later)} shows the next." if later else ""
                output.say(extent + advice)
        rows += itertools.starmap(replay_output.Row.of, shown.items())
    if as_json or not rows:
        rows += (replay_output.Row.of(k, load()) for k, load in games)
    replay_output.print_rows(rows, lost_by, as_json)
