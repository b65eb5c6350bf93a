import numpy as np
import pytest

from dtk.lattice.determinize import determinize
from dtk.lattice.paths import alignment_of, best_path
from dtk.lattice.prune import trim
from tests.lattice.examples import assert_same, hypotheses, lattice_of, random_lattice


@pytest.mark.parametrize("beam", [0, 1.5, np.inf])
@pytest.mark.parametrize("wordless", [0, 0.6, 1])
def test_each_word_sequence_keeps_its_best_path(beam, wordless):
    for seed in range(25):
        lattice = random_lattice(seed, wordless=wordless, dead_ends=seed % 2)
        ranked = sorted(hypotheses(lattice), key=lambda each: -each.cost())
        best = {each.words: each for each in ranked}
        result = determinize(lattice, 0.1, beam)
        found = hypotheses(result)
        assert_same(found, [best[each.words] for each in found], 0.01)
        assert len({each.words for each in found}) == len(found)
        wanted = {words for words, each in best.items() if each.cost() <= ranked[-1].cost() + beam}
        assert wanted <= {each.words for each in found}
        assert beam or len(found) == 1
        assert trim(result) is result


def test_histories_that_meet_share_their_future():
    arcs = [(node, node + 1, word, word, 0, [word]) for node in range(40) for word in (1, 2, 3)]
    assert determinize(lattice_of(arcs), 0.1, np.inf).num_arcs == 3 * 40 + 1


def test_a_lattice_without_a_path_stays_so():
    assert determinize(lattice_of([(0, 1, 1, np.inf, 0, [1])]), 0.1, 7).num_arcs == 0


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_loop_of_four_identical_words_is_bounded_and_keeps_the_best_path(noise):
    rng = np.random.default_rng(0)
    arcs = []
    for frame in range(300):
        hub, next_hub = 5 * frame, 5 * frame + 5
        for word in range(1, 5):
            arcs.append((hub, hub + word, word, noise * rng.random(), 0, []))
            arcs.append((hub + word, next_hub, 0, 0, noise * rng.normal(), [word]))
            if frame < 299:
                arcs.append((hub + word, next_hub + word, 0, 0.1 * noise, noise * rng.normal(), [word + 4]))
    lattice, beams = lattice_of(arcs), []
    result = determinize(lattice, 0.1, 7, max_mem=2_000_000, on_narrowed=beams.append)
    assert len(beams) == 1 and beams[0] < 7
    assert result.num_arcs < 30_000
    before, after = ((each, best_path(each, each.costs(0.1))) for each in (lattice, result))
    assert result.costs(0.1)[after[1]].sum() == pytest.approx(lattice.costs(0.1)[before[1]].sum(), abs=1e-3)
    assert not noise or np.array_equal(alignment_of(*before), alignment_of(*after))
