"""What a game that has maps tells the web page and the arena of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tron_env._jit import Array


class GameMaps:
    """The part of `Game` for the option `map`, and for fair starts."""

    maps: Sequence[str] = ()
    suite: Mapping[str, Any] = {}

    def find_maps(self, source: str) -> Mapping[str, object]:
        """List the maps in a source. Needed only by a game that has `maps`.

        Args:
            source: A file, a folder or a built-in name.

        Returns:
            Values of the option `map`, by name.

        Raises:
            InputError: If the source is missing or malformed.
        """
        raise NotImplementedError

    def map_of(self, state: Array, name: str) -> object:
        """Recover the map of a recorded game. Used only for a game that has `maps`.

        Args:
            state: [1] the game's start.
            name: The name of its map.

        Returns:
            A value of the option `map` that needs no file, by default `name`.
        """
        return name

    def read_map(self, text: str, name: str) -> object:
        """Read an uploaded map. Needed only by a game that has `maps`.

        Args:
            text: The file's content.
            name: The file's name.

        Returns:
            A value of the option `map`.

        Raises:
            InputError: If the text is no map.
        """
        raise NotImplementedError

    def fair_options(self, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Choose the options for a match.

        Args:
            options: The options as the user gave them.

        Yields:
            The options for each map, with starts that favour no seat.
        """
        yield dict(options)
