import numpy as np
import pytest

from dtk.io.codecs import MATRIX
from dtk.io.tables import read_table, write_table
from dtk.io.text import read_script, write_keyed
from dtk.steps.disguises import _disguise, _draw, _square


def test_samples_are_half_the_originals_and_do_not_overlap(tmp_path):
    keys = [f"{copy}u{number}" for copy in ("", "sp0.9-", "sp1.1-") for number in range(8)]
    write_keyed(tmp_path / "feats.scp", dict.fromkeys([*keys, "unaligned"], "x.ark:1"))
    write_keyed(tmp_path / "ali.scp", dict.fromkeys(keys, "y.ark:1"))

    def sample(number):
        _draw(f"scp:{tmp_path}/feats.scp", f"scp:{tmp_path}/ali.scp", number, tmp_path / "sample.scp")
        return list(read_script(tmp_path / "sample.scp"))

    samples = [sample(number) for number in range(7)]
    assert {len(each) for each in samples} == {4} and samples[6] != samples[0] == sample(0)
    assert sorted(key for each in samples[:6] for key in each) == sorted(keys)


@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("strength", [0.0, 0.4, 1.0])
def test_a_disguise_goes_its_share_of_the_way_to_some_speaker(tmp_path, adapted, strength):
    rng = np.random.default_rng(0)
    transforms = {name: (np.eye(3, 4) + 0.2 * rng.normal(size=(3, 4))).astype(np.float32) for name in "ab"}
    write_table(f"ark:{tmp_path}/trans", MATRIX, transforms.items())
    write_keyed(listed := tmp_path / "utt2spk", {f"u{number}": "a" for number in range(12)})
    _disguise(listed, listed, f"ark:{tmp_path}/trans", adapted, strength, 0, tmp_path / "out")
    a, b = map(_square, transforms.values())
    whole = b @ np.linalg.inv(a) if adapted else np.linalg.inv(b) @ a
    moved = np.eye(3, 4) + strength * (whole[:-1] - np.eye(3, 4))
    found = [matrix for _, matrix in read_table(f"ark:{tmp_path}/out", MATRIX)]
    same, other = ([np.allclose(each, aim, atol=1e-5) for each in found] for aim in (np.eye(3, 4), moved))
    assert any(same) and any(other) and all(np.logical_or(same, other))
