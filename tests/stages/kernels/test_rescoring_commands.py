import numpy as np
import pytest
from numpy.testing import assert_allclose

from dtk.core.errors import DtkError
from dtk.core.shard import Shard
from dtk.criteria.settings import CriterionSettings
from dtk.io.lattices import LATTICE
from dtk.io.stats import read_stats
from dtk.io.tables import read_table
from dtk.kernels.rescoring import LatticeObjective, Prior, Rescorer, rescorer_steps
from dtk.lattice.paths import n_best
from dtk.models.files import read_hmm
from dtk.stages.discriminative.acc_disc import acc_disc
from dtk.stages.kernels.acc_augmented import acc_augmented
from dtk.stages.kernels.lattice_augment import lattice_augment
from dtk.stages.kernels.update_augmented import update_augmented
from dtk.stages.lattices.lattice_rescore import lattice_rescore
from dtk.stages.ml.sum_stats import sum_stats
from dtk.stages.utterances import Job
from tests.stages.discriminative.test_accumulators import folder, here  # noqa: F401

pytestmark = pytest.mark.usefixtures("here")
INPUTS = "0.mdl", "ark:feats.ark", "ark:ali.ark", "ark:lat.ark"
PRIOR = Prior("mvw", l2=3)


def evaluate(rescorer, **options):
    rescorer.write("tried.caug")
    acc_augmented(*INPUTS, "tried.stats", rescorer="tried.caug", **options)
    return read_stats("tried.stats", rescorer.fingerprint)


@pytest.mark.parametrize("criterion", ["mmi", "smbr"])
def test_the_gradient_agrees_with_differences(criterion):
    start, settings = Rescorer.read(None, read_hmm("0.mdl")), CriterionSettings(criterion)
    objective = LatticeObjective(start, evaluate(start, settings=settings), PRIOR)
    vector, step = np.random.default_rng(0).normal(size=(2, len(objective.start.vector))) * [[0.3], [0.01]]
    low, here_, high = (
        objective.point(x, tried := objective.model(x), evaluate(tried, settings=settings))
        for x in (vector - step, vector, vector + step)
    )
    assert (high.value - low.value) / 2 == pytest.approx(here_.gradient @ step, rel=5e-3)


def test_training_starts_from_the_base_and_climbs():
    acc_disc(*INPUTS, "base.stats")
    steps = rescorer_steps(Rescorer.read(None, read_hmm("0.mdl")), evaluate, 3, PRIOR)
    objectives = [step.objective for step in steps]
    assert objectives[0] == pytest.approx(read_stats("base.stats").objective_per_frame, rel=1e-5)
    assert len(objectives) == 4 and objectives[-1] > objectives[0]


def test_shards_are_summed_and_stepped_on():
    for index in 1, 2:
        acc_augmented(*INPUTS, f"{index}.stats", job=Job(shard=Shard(index, 2)))
    sum_stats("sum.stats", "1.stats", "2.stats")
    before, gains = read_stats("sum.stats").objective_per_frame, []
    for options in {}, {"step_size": 0.1}, {"prior": Prior("m", 100)}:
        update_augmented("0.mdl", "sum.stats", "1.caug", **options)
        gains.append(evaluate(Rescorer.read("1.caug", read_hmm("0.mdl"))).objective_per_frame - before)
    assert min(gains) > 0 and len(set(gains)) == 3
    with pytest.raises(DtkError, match="another model"):
        update_augmented("0.mdl", "sum.stats", "2.caug", rescorer="1.caug")


def test_lattices_and_lists_are_rescored():
    def rescored(rescorer, **options):
        rescorer.write("r.caug")
        lattice_augment("0.mdl", "r.caug", "ark:lat.ark", "ark:feats.ark", "ark:out.ark", **options)
        return [lattice for _, lattice in read_table("ark:out.ark", LATTICE)]

    start = Rescorer.read(None, read_hmm("0.mdl"))
    moved = Rescorer(start.tangent, start.alpha + 0.3)
    lattice_rescore("0.mdl", "ark:lat.ark", "ark:feats.ark", "ark:base.ark")
    for (_, base), same, other in zip(read_table("ark:base.ark", LATTICE), rescored(start), rescored(moved)):
        assert_allclose(same.acoustic_cost, base.acoustic_cost, rtol=1e-5)
        assert not np.allclose(other.acoustic_cost, base.acoustic_cost)
    assert {len(n_best(each, each.graph_cost, 9)) for each in rescored(moved, n_best=2)} == {2}
