"""Nothing but our own error comes out of a parser. FUZZ_SECONDS sets the CPU time for each."""

import os
import random
import re
import time
import traceback

import pytest

from tests.fuzz.damage import damaged
from tests.fuzz.parsers import PARSERS
from tron_env import InputError

SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))
QUICK_INPUTS, LONGEST_KEPT, MOST_KEPT = 600, 3000, 2000


@pytest.mark.parametrize("name", PARSERS)
@pytest.mark.filterwarnings("ignore::tron_env._util.errors.InputWarning")  # accepted, with a remark
def test_damaged_input_is_refused_or_works(name, tmp_path, monkeypatch):
    """Inputs that are accepted, or refused for a new reason, are damaged further."""
    monkeypatch.chdir(tmp_path)
    seed = time.time_ns() if SECONDS else 0
    parser, rng = PARSERS[name](), random.Random(seed)
    pool, reasons, failures, tried, accepted = [], set(), {}, 0, 0
    end = time.process_time() + SECONDS
    while tried < QUICK_INPUTS or time.process_time() < end:
        text = rng.choice(pool if pool and rng.random() < 0.6 else parser.samples)
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            text = damaged(rng, text, parser.samples)
        tried, is_new = tried + 1, True
        try:
            parser.read(rng, text)
            accepted += 1
        except InputError as error:
            reason = re.sub(r"'.*'|\".*\"|\d+", "", str(error))[:150]
            is_new = reason not in reasons
            reasons.add(reason)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            found = f"{error!r:.150} at {place.filename}:{place.lineno}"
            failures.setdefault((place.filename, place.lineno), []).append((len(text), found, text))
        if is_new and len(text) < LONGEST_KEPT:
            at = rng.randrange(MOST_KEPT)
            pool[at : at + 1] = [text]
    print(f"{name}, seed {seed}: {tried:,} inputs, {accepted:,} accepted")
    assert not failures, "\n".join(f"{min(v)[1]}\n  {min(v)[2]!a:.900}" for v in failures.values())
    assert 0 < accepted < tried
