"""Kaldi's compressed matrices. This is the only module that uses kaldiio."""

import io

import numpy as np

from dtk.core.arrays import Array

# For each format: the bytes of each column's header, and of each value.
LAYOUTS = {"CM": (8, 1), "CM2": (0, 2), "CM3": (0, 1)}
AUTOMATIC = 1  # Kaldi's --compression-method: CM for more than eight rows, otherwise CM2.


def decompress(kind: str, body: bytes) -> Array:
    """Decode a matrix whose kind and size the caller has checked: kaldiio would unpickle some other kinds."""
    from kaldiio.matio import read_matrix_or_vector

    with np.errstate(all="ignore"):
        matrix = read_matrix_or_vector(io.BytesIO(b"\0B" + kind.encode() + b" " + body))
        return np.array(matrix, np.float32, order="C")


def compress(matrix: Array, method: int) -> bytes:
    """Encode a finite matrix that is not empty, from its kind onwards."""
    from kaldiio.matio import write_array

    file = io.BytesIO()
    write_array(file, np.asarray(matrix, np.float32), compression_method=method)
    return file.getvalue().removeprefix(b"\0B")
