"""Every family goes from a flat start to discriminative training through the same commands."""

from pathlib import Path

import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.criteria.on_lattices import CRITERIA
from dtk.criteria.settings import CriterionSettings
from dtk.hmm.lang import Lang
from dtk.io.codecs import FEATURES, INTS
from dtk.io.stats import read_stats
from dtk.io.tables import read_table, write_table
from dtk.models.files import read_model
from dtk.models.recogniser import Decoding
from dtk.stages.decoding.decode import decode
from dtk.stages.decoding.latgen import latgen
from dtk.stages.discriminative.acc_disc import acc_disc
from dtk.stages.discriminative.update_ebw import update_ebw
from dtk.stages.graphs.compile_lm import compile_lm
from dtk.stages.graphs.compile_train_graphs import compile_train_graphs
from dtk.stages.graphs.make_graph import make_graph
from dtk.stages.graphs.prepare_lang import prepare_lang
from dtk.stages.graphs.train_lm import train_lm
from dtk.stages.ml.acc_ml import acc_ml
from dtk.stages.ml.align import align
from dtk.stages.ml.init_mono import init_mono
from dtk.stages.ml.update_ml import update_ml
from dtk.update.ebw import Ebw
from tests.families.examples import each_family, example

WORDS = {f"u{number:02}": ["yes", "no"][number % 2] for number in range(40)}


@pytest.fixture(autouse=True)
def lang(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lexicon").write_text("yes Y\nno N\n")
    Path("text").write_text("".join(f"{key} {word}\n" for key, word in WORDS.items()))
    prepare_lang("lexicon", "lang")


def write_feats(name):
    """Silence, then a word; each is one distribution."""
    rng = np.random.default_rng(0)
    family, parameters = example(name, 3, rng, variety=1 if name == "full" else 2)
    rows = {key: [0] * 8 + [1 + (word == "no")] * 25 + [0] * 8 for key, word in WORDS.items()}
    feats = {key: family.sample(parameters[each], rng) for key, each in rows.items()}
    write_table("ark:feats", FEATURES, feats.items())
    return feats


def train_and_align(name):
    write_feats(name)
    init_mono("lang", "ark:feats", ".", family=name)
    compile_train_graphs("lang", "tree", "0.mdl", "text", "ark:graphs")
    for _ in range(5):
        acc_ml("0.mdl", "ark:graphs", "ark:feats", "stats")
        update_ml("0.mdl", "stats", "0.mdl")
    train_lm("text", "lm.arpa")
    compile_lm("lang", "lm.arpa", "G.fst")
    make_graph("lang", "G.fst", "tree", "0.mdl", "HCLG.fst")
    align("0.mdl", "ark:graphs", "ark:feats", "ark:ali")


@each_family
def test_training_and_decoding(name):
    train_and_align(name)
    latgen("0.mdl", "HCLG.fst", "ark:feats", "ark:lattices")
    objectives = []
    for _ in range(2):
        acc_disc("0.mdl", "ark:feats", "ark:ali", "ark:lattices", "stats")
        objectives.append(read_stats("stats").objective_per_frame)
        update_ebw("0.mdl", "stats", "0.mdl")
    decode("0.mdl", "HCLG.fst", "ark:feats", "ark:words")
    names = Lang.read("lang").words.names
    right = [[names[word] for word in words] == [WORDS[key]] for key, words in read_table("ark:words", INTS)]
    assert objectives[0] < objectives[1] <= 0
    assert sum(right) >= 36


@each_family
def test_every_criterion_grows(name):
    train_and_align(name)
    latgen("0.mdl", "HCLG.fst", "ark:feats", "ark:lattices", decoding=Decoding(acoustic_scale=0.03))
    for criterion in CRITERIA:
        settings, objectives = CriterionSettings(criterion, acoustic_scale=0.03), []
        for model in "0.mdl", "1.mdl":
            acc_disc(model, "ark:feats", "ark:ali", "ark:lattices", "stats", settings=settings, lang="lang")
            objectives.append(read_stats("stats").objective_per_frame)
            update_ebw(model, "stats", "1.mdl", settings=Ebw(E=50))  # Growth is assured only for a large D.
        assert objectives[0] < objectives[1], criterion


def test_the_flat_start_is_the_distribution_of_the_usable_data(caplog):
    feats = write_feats("poisson")
    feats["u00"][7, 1] = -2
    write_table("ark:feats", FEATURES, feats.items())
    init_mono("lang", "ark:feats", "mono", family="poisson")
    assert "u00: frame 7 is outside the poisson support" in caplog.text
    mean = np.vstack(list(feats.values())[1:]).mean(axis=0)
    assert np.allclose(read_model("mono/0.mdl").mixtures.parameters, mean)


def test_the_number_of_symbols():
    write_feats("multinomial")
    for given, expected in (None, 4), (9, 9):
        init_mono("lang", "ark:feats", "mono", family="multinomial", num_symbols=given)
        assert read_model("mono/0.mdl").mixtures.family.symbols == expected


def test_data_of_another_kind_is_refused():
    write_feats("diag")
    with pytest.raises(DtkError, match="u00: frame 0 is outside the dirichlet support"):
        init_mono("lang", "ark:feats", "mono", family="dirichlet")
    assert not Path("mono").exists()
