import shutil
from contextlib import closing

import pytest

from dtk.core.errors import DtkError
from dtk.io.data import DataFolder
from dtk.steps.chain import Chain
from dtk.steps.cluster import Cluster
from dtk.steps.recordings.train_recogniser import train_recogniser


def test_a_rerun_redoes_only_what_an_option_touches(home, tmp_path):
    unwanted = shutil.ignore_patterns("[3-9].*", "1?.*")
    corpus, exp = shutil.copytree(home / "recordings", tmp_path / "in", ignore=unwanted), tmp_path / "exp"
    results, dates = ("mono/final.mdl", "mono_disc/final.mdl", "recogniser/HCLG.fst"), set()

    def redone(**options):
        train_recogniser(corpus, exp, system="mono", cluster=Cluster(nj=1), **options)
        new = {(name, (exp / name).stat().st_mtime_ns) for name in results} - dates
        dates.update(new)
        return {name.partition("/")[0] for name, _ in new}

    def held_speakers():
        return len(DataFolder.read(exp / "data/held").spk2utt)

    assert len(redone()) == 3 and held_speakers() == 1
    assert redone() == set()
    assert redone(lm_order=1) == {"mono_disc", "recogniser"}
    assert len(redone(lm_order=1, held_share=0.5)) == 3 and held_speakers() == 3


def test_two_runs_cannot_share_a_folder(home, tmp_path):
    with closing(Chain(tmp_path)), pytest.raises(DtkError, match="another run"):
        train_recogniser(home / "recordings", tmp_path)
    assert not (tmp_path / "data").exists()
