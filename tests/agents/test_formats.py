import io

import numpy as np
import pytest

from tron_agents._storage import archive
from tron_agents._storage.formats import Format
from tron_env import InputError


def rename(header, arrays):
    header["new"] = header.pop("old")


def double(header, arrays):
    header["new"] *= 2
    arrays["twice"] = 2 * arrays.pop("once", 0)


THINGS = Format("things", [rename, double], unnamed=2)


@pytest.mark.parametrize(
    "stored",
    [
        {"old": 3},
        {"format": 1, "old": 3},
        {"format": 2, "new": 3},
        {"format": "tron-env things", "version": 2, "new": 3},
        {**THINGS.header, "new": 6},
    ],
)
def test_each_version_gets_the_upgrades_after_it(stored):
    assert THINGS.read(stored) == {"new": 6}


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"format": 4}, "version 4 is not known here; upgrade"),
        ({**THINGS.header, "version": "3"}, "version '3' is not known"),
        (Format("others").header, "not a thing file"),
        ([], "not a thing file"),
        ({"format": 1}, "damaged.*old"),
    ],
)
def test_another_file_is_refused(stored, message):
    with pytest.raises(InputError, match=message):
        THINGS.read(stored)


def test_an_archives_arrays_are_upgraded_and_never_unpickled(tmp_path):
    file = tmp_path / "old.npz"
    file.write_bytes(archive.encode(Format("things"), {"old": 1}, {"once": np.arange(2)}))
    header, arrays = archive.read(THINGS, file)
    assert (header, list(arrays), arrays["twice"].tolist()) == ({"new": 2}, ["twice"], [0, 2])
    np.savez(data := io.BytesIO(), header="{}", once=np.array([print], object))
    file.write_bytes(data.getvalue())
    with pytest.raises(InputError, match=r"damaged.*allow_pickle"):
        archive.read(THINGS, file)
