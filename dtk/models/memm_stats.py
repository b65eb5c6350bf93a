"""An MEMM's log probability of some alignments, and the statistics of its gradient."""

import numpy as np

from dtk.core.arrays import Array, spans
from dtk.core.batch import Batch
from dtk.core.scores import Scores
from dtk.core.stats import Counts, Stats
from dtk.core.weights import Weights
from dtk.infer.accumulate import accumulate
from dtk.models.memm import Memm

MIN_POST = 1e-3


def memm_stats(model: Memm, batch: Batch, alignment: Array, min_post: float = MIN_POST) -> Stats:
    """`alignment` has a complete path for each of the batch's utterances, end to end.

    Local posteriors below `min_post` are left out of the statistics, but not of the objective.
    """
    transitions, bounds = model.transitions, batch.offsets
    previous = np.roll(transitions.rows[alignment], 1)
    last_rows = previous[bounds[:-1]]  # of every utterance, in another order
    previous[bounds[:-1]] = 0
    potentials = model.potentials(batch.feats)
    table = model.relative(potentials)
    log_z, posteriors, expected = _local_posteriors(model, np.exp(table), previous)

    # An alignment's last exit leads to no frame, so the model does not choose it.
    taken = np.bincount(alignment, minlength=len(expected)).astype(float)
    taken -= (
        np.bincount(last_rows, minlength=transitions.rows[-1] + 1)[transitions.rows] * transitions.is_final
    )
    aligned = np.arange(len(alignment)), transitions.pdfs[alignment]
    objective = table[aligned].sum() + taken @ transitions.log_probs - log_z.sum()
    objective += np.log(model.successors.entry_weights[aligned[1][bounds[:-1]]]).sum()

    posteriors[posteriors < np.minimum(min_post, posteriors.max(axis=1, keepdims=True))] = 0
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    missed = 1 - posteriors[aligned]
    posteriors[aligned] = 0
    frames, pdfs = np.nonzero(posteriors)
    sides = {
        "num": Counts(_sums(potentials, *aligned, missed), taken),
        "den": Counts(_sums(potentials, frames, pdfs, posteriors[frames, pdfs]), expected),
    }
    totals = {"objective": float(objective), "frames": len(alignment), "utterances": len(batch)}
    return Stats(model.fingerprint, sides, totals)


def _local_posteriors(model: Memm, odds: Array, previous: Array) -> tuple[Array, Array, Array]:
    """Given each frame's previous row: ln Z, each pdf's posterior, and each transition's expected count."""
    members, first_ids = model.successors.members, model.transitions.first_ids
    choices = np.diff(first_ids)[previous]
    ids, frames = spans(first_ids[previous], choices), np.repeat(np.arange(len(odds)), choices)
    reach = members[model.successors.targets[ids]]  # the pdfs to which each of these arcs leads
    arcs = np.repeat(np.arange(len(ids)), np.diff(reach.indptr))
    reached = frames[arcs], reach.indices
    shares = model.arc_weights[ids[arcs]] * reach.data * odds[reached]
    posteriors = odds * model.jumps
    np.add.at(posteriors, reached, shares)
    z = posteriors.sum(axis=1)
    expected = np.bincount(ids[arcs], shares / z[reached[0]], len(model.arc_weights))
    expected[0] = 0
    return np.log(z), posteriors / z[:, None], expected


def _sums(potentials: Scores, frames: Array, pdfs: Array, values: Array) -> Array:
    by_pdf = np.arange(-1, potentials.num_pdfs).clip(0)
    scores = Scores(potentials.frames, potentials.rows, potentials.offsets, by_pdf, potentials.base)
    return accumulate(scores, Weights(frames, pdfs + 1, values)).components
