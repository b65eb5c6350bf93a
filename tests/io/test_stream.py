import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.stream import read_matrix, reading, write_matrix, writing


@pytest.mark.parametrize("binary", [True, False])
def test_every_kind_of_field_comes_back(tmp_path, binary):
    matrix = np.random.default_rng(0).normal(size=(300, 200))  # Longer than any one read.
    with writing(tmp_path / "a", binary) as writer:
        writer.token("<A>", "<B>")
        writer.int(-5)
        writer.int(2**31 + 1, signed=False)
        writer.float(0.5)
        writer.float(0.1, double=True)
        writer.newline()
        writer.ints([3, 4])
        writer.ints([])
        writer.vector([1.5, -np.inf])
        writer.matrix(matrix)
        writer.token("</A>")
    with reading(f"cat {tmp_path}/a |") as reader:
        assert reader.binary == binary
        assert reader.peek_token() == reader.token() == "<A>"
        reader.expect("<B>")
        assert [reader.int(), reader.int(signed=False)] == [-5, 2**31 + 1]
        assert [reader.float(), reader.float()] == [0.5, 0.1]
        assert [reader.ints().tolist(), reader.ints().tolist()] == [[3, 4], []]
        assert reader.vector().tolist() == [1.5, -np.inf]
        assert np.array_equal(reader.matrix(), matrix)
        with pytest.raises(DtkError, match="expected </B>, found '</A>'"):
            reader.expect("</B>")
        assert reader.peek_token() == ""


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[ 1 2\n 3 ]", "row 2 has 1 values"),
        (b"[ 1 2,5 ]", "found '2,5'"),
        (b"[ 1 2", "ends too early"),
        (b"", "ends too early"),
        (b"\0BFM \4\xff\xff\xff\x7f\4\xff\xff\xff\x7f", "past the limit"),
        (b"\0BFM \4\xff\xff\xff\xff\4\xff\xff\xff\xff", "damaged"),
    ],
)
def test_bad_matrices(tmp_path, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(DtkError, match=message):
        read_matrix(tmp_path / "a")


@pytest.mark.parametrize("binary", [True, False])
def test_kaldi_copies_a_matrix(tmp_path, kaldi, binary):
    write_matrix(tmp_path / "a", [[1, 2.5], [3, 4]], binary)
    kaldi(f"copy-matrix --binary={str(binary).lower()} a b", cwd=tmp_path)
    assert read_matrix(tmp_path / "b").tolist() == [[1, 2.5], [3, 4]]
