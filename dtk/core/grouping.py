"""Weighted sums of rows by group."""

from dtk.core.arrays import Array


def group_sums(table: Array, rows: Array, groups: Array, weights: Array, num_groups: int) -> Array:
    """Add `weights[i] * table[rows[i]]` to row `groups[i]` of a new array of the table's type."""
    from scipy.sparse import csr_array

    return csr_array((weights.astype(table.dtype), (groups, rows)), (num_groups, len(table))) @ table
