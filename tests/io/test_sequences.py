from contextlib import suppress

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.io.sequences import read_sequences
from dtk.io.spreadsheet import Layout

VALUES = [[1.5, -2], [3, 4.25]]


def imported(path, text=None, **layout):
    if text is not None:
        path.write_bytes(text.encode())
    return {key: feats.tolist() for key, feats in read_sequences(path, Layout(**layout))}


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,4.25",
        "\ufeffx,y\r\n1.5,-2\r\n\r\n3,4.25\r\n,\r\n",
        "sep=;\nx;y\n1,5;-2\n3;4,25\n",
        'x,y\r"1,5",\u22122\r3,"4,25"\r',
        "\tx\ty\n0\t1.5\t-2\n1\t3\t4.25\n",
        ",0,1\n0,1.5,-2\n1,3,4.25\n",
        "# x y\n 1.5e0   -2\n 3     4.25 \n",
        ',Trial 7,,\n,,,\n,"x,\nin g",y,\n,1.5,-2,\n,3,4.25,\n',
    ],
)
def test_csv_as_it_is_saved(tmp_path, text):
    assert imported(tmp_path / "a.csv", text) == {"a": VALUES}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3\n", r"a.csv:3: 1 cells"),
        ("x,y\n1,2\n,3\n", r"a.csv:3: '' in column 1"),
        ("x,y\n1,2\n#N/A,3\n", r"a.csv:3: '#N/A'"),
        (",2,3\n4,5,6\n", r"a.csv:1: '' in column 1"),
        ("x,y\n1,nan\n", "not a finite"),
        ("x;y\n1,234;2\n", "ambiguous"),
        ("x;y\n1.234;2,5\n", "mixes"),
        ("0,1\n5,6\n", "--header"),
        ("x,y\n", "no rows"),
        ("x,y\n1,1e99\n", "not finite"),
    ],
)
def test_doubtful_csv_is_refused(tmp_path, text, message):
    with pytest.raises(DtkError, match=message):
        imported(tmp_path / "a.csv", text)


def test_options_settle_doubts(tmp_path):
    path = tmp_path / "a.csv"
    assert imported(path, "x;y\n1,250;2\n", decimal="comma") == {"a": [[1.25, 2]]}
    assert imported(path, decimal="point") == {"a": [[1250, 2]]}
    assert imported(path, "0,1\n5,6\n", header=True) == {"a": [[5, 6]]}
    assert imported(path, header=False) == {"a": [[0, 1], [5, 6]]}


def test_a_long_table_is_split_by_its_key_column(tmp_path):
    path, expected = tmp_path / "a.csv", {"007": VALUES, "b_1": [[0, 0]]}
    text = "Trial,label,y,x\n007,up,-2,1.5\nb 1,down,0,0\n007,up,4.25,3\n"
    assert imported(path, text, key_column="trial", columns="x,y") == expected
    assert imported(path, text.partition("\n")[2], key_column="1", columns="4,3") == expected
    with pytest.raises(DtkError, match="no column 'id' among Trial"):
        imported(path, text, key_column="id")
    with pytest.raises(DtkError, match="row of totals"):
        imported(path, text + "Total,,2,4\n", key_column="trial", columns="x,y")


def test_a_folder_of_arrays(tmp_path):
    (tmp_path / "up").mkdir()
    np.save(tmp_path / "up/one.npy", np.asfortranarray(VALUES))
    np.save(tmp_path / "stack.npy", [VALUES, VALUES])
    np.savez(tmp_path / "many.npz", b=VALUES, a=VALUES)
    np.savez(tmp_path / "only.npz", VALUES)
    (tmp_path / "._hidden.npy").write_text("junk")
    assert imported(tmp_path) == dict.fromkeys(["a", "b", "only", "stack-0", "stack-1", "up-one"], VALUES)
    np.save(tmp_path / "vector.npy", [1, 2, 3])
    assert imported(tmp_path / "vector.npy") == {"vector": [[1], [2], [3]]}
    with pytest.raises(DtkError, match="vector has dimension 1"):
        imported(tmp_path)


def test_files_must_agree_on_their_columns(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "b.csv").write_text("y,x\n1,2\n")
    with pytest.raises(DtkError, match="columns y, x"):
        imported(tmp_path)


def test_objects_are_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(DtkError, match="Python objects"):
        imported(tmp_path / "a.npy")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez_compressed)])
def test_damaged_arrays_give_features_or_an_error(tmp_path, name, save):
    save(path := tmp_path / name, VALUES)
    random, whole = np.random.default_rng(0), np.fromfile(path, np.uint8)
    for _ in range(300):
        damaged = whole.copy()
        damaged[random.integers(len(whole))] = random.integers(256)
        path.write_bytes(damaged.tobytes())
        with suppress(DtkError):
            assert all(np.isfinite(feats).all() for feats in imported(path).values())
