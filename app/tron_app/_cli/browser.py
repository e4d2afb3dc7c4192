"""`tron play`."""

from typing import Annotated

from typer import Argument, Option

from tron_app import _output as output


def play(
    agents: Annotated[
        list[str] | None, Argument(help="Specs to offer beside the baselines.", show_default=False)
    ] = None,
    maps: Annotated[str | None, Option(help="A map file or a folder to offer too.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Play and watch games in the browser."""
    import threading
    import webbrowser

    from tron_app._web.menu import Menu
    from tron_app._web.server import serve

    def announce(address: str) -> None:
        output.say(f"Play at {address} and stop with Ctrl-C.")
        if browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    serve(Menu(agents or [], maps), port, announce)
