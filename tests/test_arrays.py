import numpy as np
import pytest

from dtk.core.arrays import joined, within


def test_parts_of_any_type_and_layout_are_joined():
    table = np.arange(12.0).reshape(4, 3) / 8
    parts = [table.astype(np.int32), table[::2], table[:0], np.asfortranarray(table, np.float32)]
    np.testing.assert_array_equal(joined(parts), np.concatenate(parts), strict=True)


def test_strides_shift_the_later_parts():
    parts = [np.int32([0, 1]), np.int32([]), np.int32([0, 2])]
    assert joined(parts, [2, 5, 3]).tolist() == [0, 1, 7, 9]


@pytest.mark.parametrize(
    ("values", "expected"),
    [([], True), ([1, 4], True), ([2, 0], False), ([5, 2], False), ([2, np.nan], False)],
)
def test_a_range_includes_its_start_but_not_its_end(values, expected):
    assert within(np.array(values), 1, 5) == expected
