import numpy as np
import pytest

from dtk.core.errors import UnusableUtterance
from dtk.lattice import mbr
from dtk.lattice.combine import combine
from dtk.lattice.mbr import timed_words
from tests.lattice.examples import distance, hypotheses, lattice_of, random_lattice


def separate_paths(sentences, frames=10):
    """A lattice with a path of its own for each two-word sentence and its probability."""
    end = len(sentences) + 1
    arcs = []
    for node, ((first, second), probability) in enumerate(sentences.items(), 1):
        arcs.append((0, node, first, -np.log(probability), 0, [1] * (frames + node)))
        arcs.append((node, end, second, 0, 0, [1] * (frames - node)))
    return lattice_of(arcs)


def test_mbr_can_choose_a_sentence_that_no_path_has():
    lattice = separate_paths({(1, 2): 0.4, (3, 4): 0.35, (3, 5): 0.25})
    found = timed_words(lattice, lattice.graph_cost)
    assert found.words.tolist() == [3, 2]
    assert found.confidences == pytest.approx([0.6, 0.4])
    assert found.risk == pytest.approx(1.0)
    meeting = ((0.35 * 12 + 0.25 * 13) / 0.6 + 11) / 2
    assert [*found.starts, *found.ends] == pytest.approx([0, meeting, meeting, 20])
    best = timed_words(lattice, lattice.graph_cost, mbr=False)
    assert best.words.tolist() == [1, 2] and best.confidences == pytest.approx([0.4, 0.4])


@pytest.mark.parametrize("seed", range(20))
def test_the_risk_bounds_the_expected_errors_and_falls(seed):
    lattice = random_lattice(seed, dead_ends=seed % 2)
    paths = hypotheses(lattice)
    weights = np.exp([-each.cost() for each in paths])
    found, best = (timed_words(lattice, lattice.costs(0.1), mbr=each) for each in (True, False))
    expected = np.average([distance(found.words, each.words) for each in paths], weights=weights)
    assert expected - 1e-9 <= found.risk <= expected + 0.6
    assert found.risk <= best.risk + 1e-4
    assert np.all((found.confidences > 0) & (found.confidences <= 1))
    assert np.all(np.diff(np.stack([found.starts, found.ends], 1).ravel()) >= 0)


def test_a_long_lattice_is_decoded_in_stretches(monkeypatch):
    choices = (1, 0.7), (2, 0.3)
    arcs = [(n, n + 1, 2 * (n % 7) + w, -np.log(p), 0, [1] * 30) for n in range(6000) for w, p in choices]
    lattice = lattice_of(arcs)
    found = timed_words(lattice, lattice.graph_cost)
    assert found.words.tolist() == [2 * (n % 7) + 1 for n in range(6000)]
    np.testing.assert_allclose(found.confidences, 0.7)
    np.testing.assert_allclose(found.starts, 30 * np.arange(6000))
    monkeypatch.setattr(mbr, "MAX_CELLS", 1000)
    with pytest.raises(UnusableUtterance, match="too large"):
        timed_words(lattice, lattice.graph_cost)


def test_each_combined_system_has_its_weight():
    systems = [separate_paths({(1, 2): 30, (3, 4): 10}), separate_paths({(5, 6): 0.01})]
    both = combine(systems, [4, 1], 0.1)
    found = {each.words: np.exp(-each.cost()) for each in hypotheses(both)}
    assert found == pytest.approx({(1, 2): 0.6, (3, 4): 0.2, (5, 6): 0.2})
    with pytest.raises(UnusableUtterance, match="from 20 to 22 frames"):
        combine([systems[0], separate_paths({(1, 2): 1}, 11)], [1, 1], 0.1)
