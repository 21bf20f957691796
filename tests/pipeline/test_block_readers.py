"""The readers keep buffers between calls, and must still follow whatever each block holds."""

import copy

import numpy as np
import pytest
from cosmosis import DataBlock

from sniagp import InputError
from sniagp.cosmology.curve import grid_through
from sniagp.pipeline.block import NumberReader
from sniagp.pipeline.distance_section import DistanceReader


def block_of(section, **values):
    block = DataBlock()
    for name, value in values.items():
        block[section, name] = value
    return block


def test_a_parameter_may_come_and_go():
    read = NumberReader([("part", "a", None), ("part", "b", 0.5)])
    for given in ({"a": 1.5}, {"a": 2, "b": -1.0}, {"a": 3.0}, {"a": 4.0, "b": 7}):
        block = block_of("part", **given)
        assert read(block) == {"b": 0.5} | given
        assert block.has_value("part", "b") == ("b" in given)
    for given, message in (({}, "a is missing"), ({"a": np.nan}, "finite"), ({"a": "x"}, "a number")):
        with pytest.raises(InputError, match=message):
            read(block_of("part", **given))


def test_distances_outlive_the_next_block_of_any_length():
    read = DistanceReader(grid_through(np.array([0.5])), b"d_a")
    grids = [np.linspace(0, end, n) for end, n in ((1, 5), (2, 5), (3, 500), (4, 3))]
    results = [read(block_of("distances", z=z, d_a=2 * z)) for z in grids]
    results.append(copy.deepcopy(read)(block_of("distances", z=grids[3], d_a=2 * grids[3])))
    for grid, (z, d_a, marks) in zip([*grids, grids[3]], results):
        assert (z == grid).all() and (d_a == 2 * grid).all() and marks is None
    for arrays in ({}, {"z": grids[0]}, {"z": grids[0], "d_a": grids[2]}, {"z": grids[0], "d_a": grids[3]}):
        with pytest.raises(InputError, match="missing or has the wrong length"):
            read(block_of("distances", **arrays))
