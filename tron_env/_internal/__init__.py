"""What the other packages need beyond the public API. It may change at any time.

They import nothing else that is private here. docs/architecture.md describes the main names.
"""

from tron_env._api import render
from tron_env._api.masked import observation_space_of, with_mask
from tron_env._api.pettingzoo import OwnStepsParallel
from tron_env._api.registration import gymnasium_id
from tron_env._api.reset_options import check_reset_options
from tron_env._core.batch_env import MAX_GAMES, engine_of, refuse_batch_options
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.board_graph import BoardGraph
from tron_env._core.engine import Engine
from tron_env._core.game import (
    DEFAULT_GAME,
    Game,
    Setup,
    View,
    every_game,
    find_game,
    split_radius,
    with_radius,
)
from tron_env._core.heuristic import DEFINED, MAX_WEIGHT, Heuristic, find_heuristic, heuristic
from tron_env._core.hooks import (
    MAX_CHOICES,
    MAX_SEATS,
    WIN_SCORE,
    alive,
    choices,
    encode,
    evaluate,
    evaluate_action,
    is_legal,
    key,
    next_among,
    observe,
    play,
    play_alone,
    play_randomly,
    players_in,
    players_of,
    potential,
    preference,
    random_choice,
    random_opening,
    rivals_of,
    start,
    team_mask,
    team_size,
)
from tron_env._core.options import EnvOptions, GameOptions, Observation
from tron_env._core.position import (
    check_legal,
    check_seat,
    drawing_of,
    game_of,
    record_of,
    start_position,
    with_map_name,
)
from tron_env._core.rng import (
    MAX_SEED,
    ODD,
    STREAM,
    check_seed,
    fork,
    mix,
    randint,
    wrapping_mul_add,
)
from tron_env._core.states import (
    Layout,
    active_pairs,
    check_actions,
    fit_positions,
    layout_of,
    observe_seats,
    records_of,
    wrap_records,
)
from tron_env._core.symmetry import Symmetry
from tron_env._core.task_engine import check_max_steps
from tron_env._core.views import check_observations, from_view, observe_pairs, sample_bytes, to_view
from tron_env._jit import (
    Array,
    CompileError,
    Record,
    as_records,
    assign,
    cause_of,
    check_signals,
    clone,
    hook,
    inline,
    kernel,
    lowest_bit,
    now,
    popcount,
    prefetch,
    record,
    scratch,
    variant,
    widen,
)
from tron_env._jit.dense import LANES, sum_rows
from tron_env._util.drawing import BACKGROUND, SEAT_COLOURS, Shape
from tron_env._util.errors import (
    InputWarning,
    did_you_mean,
    error_context,
    requires_extra,
    short_repr,
    unknown_name,
)
from tron_env._util.files import (
    MAX_TEXT,
    check_new,
    decode_lines,
    expand_path,
    file_errors,
    join_lines,
    locked,
    normalize_text,
    open_lines,
    read_text,
    write_atomically,
    write_new,
)
from tron_env._util.memory import check_memory
from tron_env._util.settings import parse_settings, split_settings
from tron_env._util.threads import run_chunks
from tron_env._util.validate import check_array, check_bool, check_choice, check_float, check_int
