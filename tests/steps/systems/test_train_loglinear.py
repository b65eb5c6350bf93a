import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.core.options import keyword_defaults, with_options
from dtk.core.shard import Shard
from dtk.io.codecs import INTS
from dtk.io.files import read_json
from dtk.io.stats import read_stats
from dtk.io.tables import read_table, write_table
from dtk.io.tsv import read_tsv
from dtk.models.files import read_model, write_model
from dtk.models.recogniser import Decoding
from dtk.stages.decoding.decode import decode
from dtk.stages.decoding.latgen import latgen
from dtk.stages.discriminative.acc_disc import acc_disc
from dtk.stages.loglinear.acc_memm import acc_memm
from dtk.stages.loglinear.combine_models import combine_models
from dtk.stages.loglinear.init_hcrf import init_hcrf
from dtk.stages.loglinear.init_memm import init_memm
from dtk.stages.loglinear.update_loglinear import update_loglinear
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.utterances import Job
from dtk.steps.experiment import Experiment
from dtk.steps.recognition import decoding_graph
from dtk.steps.system import System
from dtk.steps.systems.evaluate import evaluate
from dtk.steps.systems.train_hcrf import train_hcrf
from dtk.steps.systems.train_memm import train_memm
from dtk.steps.workbench import Workbench, aligned


def call(command, *arguments, **options):
    command(*arguments, **with_options(keyword_defaults(command), options))


@pytest.fixture(scope="module")
def inputs(trained, tmp_path_factory):
    """The HMM, its graph, and the held-out speakers' features and alignments."""
    system = System.read(trained / "mono")
    with Experiment(tmp_path_factory.mktemp("inputs")) as run:
        bench = Workbench(run, trained / "held")
        graph, start = decoding_graph(bench, system, trained / "lm.arpa", "HCLG.fst"), aligned(bench, system)
    return str(system.model), str(graph), start.feats, start.ali


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words(model, inputs, scale=0.1):
    call(decode, model, *inputs[1:3], "ark:words.ark", acoustic_scale=scale)
    return {key: value.tolist() for key, value in read_table("ark:words.ark", INTS)}


def test_a_new_hcrf_gives_its_hmms_lattices(inputs, tmp_path):
    init_hcrf(inputs[0], "0.mdl")
    latgen(inputs[0], *inputs[1:3], "ark:hmm.lat")
    latgen("0.mdl", *inputs[1:3], "ark:hcrf.lat")
    assert (tmp_path / "hmm.lat").read_bytes() == (tmp_path / "hcrf.lat").read_bytes()
    model = read_model("0.mdl")
    write_model("heavy.mdl", model.with_weights(model.shifts, model.transitions.log_probs, 32))
    assert words("heavy.mdl", inputs) == words(inputs[0], inputs, 0.1 / 32) != words("0.mdl", inputs)


@pytest.mark.parametrize("kind", ["hcrf", "memm"])
def test_shards_add_up_and_a_step_raises_the_objective(inputs, kind):
    hmm, graph, feats, ali = inputs
    if kind == "hcrf":
        init_hcrf(hmm, "0.mdl")
        latgen(hmm, graph, feats, "ark:lat.ark", decoding=Decoding(acoustic_scale=0.03))
    else:
        init_memm(hmm, ali, "0.mdl")

    def accumulate(model, name, job=Job()):
        if kind == "hcrf":
            acc_disc(model, feats, ali, "ark:lat.ark", name, lattice_model=hmm, job=job)
        else:
            acc_memm(model, feats, ali, name, job=job)
        return read_stats(name)

    whole = accumulate("0.mdl", "whole.stats", Job(num_threads=2))
    for index in 1, 2:
        accumulate("0.mdl", f"{index}.stats", Job(Shard(index, 2)))
    sum_stats("0.stats", "1.stats", "2.stats")
    for side, counts in read_stats("0.stats").sides.items():
        np.testing.assert_allclose(counts.components, whole.sides[side].components, 1e-5, 1e-3)
    update_loglinear("0.mdl", "0.stats", "1.mdl", step_size=0.2)
    assert accumulate("1.mdl", "next.stats").objective_per_frame > whole.objective_per_frame
    with pytest.raises(DtkError, match="another model"):
        update_loglinear("1.mdl", "0.stats", "2.mdl")


def test_min_post_leaves_out_small_posteriors(inputs):
    hmm, _, feats, ali = inputs
    init_memm(hmm, ali, "0.mdl")
    for least in 0, 0.01:
        acc_memm("0.mdl", feats, ali, f"{least}.stats", min_post=least)
    exact, pruned = read_stats("0.stats"), read_stats("0.01.stats")
    assert pruned.totals["objective"] == exact.totals["objective"]
    assert 0 < pruned.sides["den"].occupancy.sum() < 0.99 * exact.sides["den"].occupancy.sum()


def test_the_wrong_kind_of_model_or_alignment_is_named(inputs, caplog):
    hmm, graph, feats, ali = inputs
    init_memm(hmm, ali, "memm.mdl")
    latgen(hmm, graph, feats, "ark:lat.ark")
    for message, command, *arguments in (
        ("not an MEMM", acc_memm, hmm, feats, ali, "out"),
        ("acc-memm", acc_disc, "memm.mdl", feats, ali, "ark:lat.ark", "out"),
        ("not an HCRF or an MEMM", update_loglinear, hmm, "none", "out"),
        ("not an HMM", init_hcrf, "memm.mdl", "out"),
    ):
        with pytest.raises(DtkError, match=message):
            command(*arguments)
    (key, first), *rest = read_table(ali, INTS)
    write_table("ark:cut.ark", INTS, [(key, first[:2]), *rest])
    acc_memm("memm.mdl", feats, "ark:cut.ark", "cut.stats")
    assert read_stats("cut.stats").totals["utterances"] == len(rest) and f"skipped {key}" in caplog.text


@pytest.mark.parametrize("denominator", ["words", "phones"])
def test_train_hcrf(trained, tmp_path, denominator):
    folder, options = tmp_path / "hcrf", {"num_iters": 2, "denominator": denominator, "acoustic_scale": 0.03}
    call(train_hcrf, trained / "fit", trained / "mono", folder, held_out=trained / "held", **options)
    rows = read_tsv(folder / "iterations.tsv", numbers=("objective", "errors"))
    assert rows[0]["objective"] < rows[2]["objective"]
    assert read_json(folder / "selection.json")["errors"] == min(row["errors"] for row in rows)
    first, last = (read_model(folder / f"{number}.mdl") for number in (0, 2))
    moved = np.abs(last.transitions.log_probs - first.transitions.log_probs).max() > 1e-6
    assert moved == (last.lm_weight != 1) == (denominator == "words")


def test_an_memm_recognises_alone_and_with_the_hmm(trained, inputs, tmp_path):
    folder = tmp_path / "memm"
    call(train_memm, trained / "fit", trained / "mono", folder, num_iters=3)
    rows = read_tsv(folder / "iterations.tsv", numbers=("objective",))
    assert rows[0]["objective"] < rows[3]["objective"]
    call(
        evaluate,
        folder,
        trained / "lm.arpa",
        trained / "held",
        folder / "held",
        acoustic_scale=0.3,
        lm_weights="2,4",
    )
    score = read_json(folder / "held/score.json")
    assert score["percent"] < 25 and score["lm_weight"] in (2, 4)
    combine_models(inputs[0], str(folder / "final.mdl"), "hmm.mdl", weight=0)
    combine_models(inputs[0], str(folder / "final.mdl"), "both.mdl", weight=0.9)
    assert words("hmm.mdl", inputs, 0.01) == words(inputs[0], inputs, 0.01) != words("both.mdl", inputs, 0.01)
