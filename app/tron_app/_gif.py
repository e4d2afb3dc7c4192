"""A replay as an animated GIF."""

import io
from pathlib import Path

from PIL import Image

from tron_agents import Replay
from tron_env._files import write_atomically

_MAX_FRAMES, _FRAME_MS, _LAST_FRAME_MS = 300, 80, 2000


def write_gif(replay: Replay, path: Path) -> None:
    """A long game shows every few steps, and always the last."""
    positions = list(replay.positions())
    shown = positions[:: -(len(positions) // _MAX_FRAMES + 1)][::-1]
    first, *others = (Image.fromarray(one._draw().pixels()).quantize(16) for one in shown)
    data, durations = io.BytesIO(), [_FRAME_MS] * len(others) + [_LAST_FRAME_MS]
    first.save(data, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    write_atomically(path, data.getvalue())
