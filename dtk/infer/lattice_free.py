"""Exact forward-backward over a whole graph, with 32 utterances side by side in each vector.

It works on scaled probabilities. Forward values are kept only at every 16th frame and made again on the way
back, so memory grows slowly with the length of an utterance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtk.core.arrays import Array, offsets_of, packed, spans
from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.core.scores import Scores
from dtk.core.weights import Weights
from dtk.infer import lane_passes
from dtk.infer.scorer import LANES, score_blocks, vectors

_STEPS = 16  # frames between checkpoints
_KEPT_EMISSIONS = 1 << 25  # floats; any beyond are scored again on the way back


class LaneGraph:
    """An epsilon-free graph, with its states split so that all the arcs into one share a pdf."""

    def __init__(self, graph: Graph, pdfs: Array) -> None:
        if (
            graph.start < 0
            or not graph.num_arcs
            or not 0 < graph.ilabel.min() <= graph.ilabel.max() < len(pdfs)
        ):
            raise DtkError("a lattice-free graph needs one of the model's transition ids on every arc")
        pairs = graph.dest.astype(np.int64) * len(pdfs) + pdfs[graph.ilabel]
        _, example, arc_dest = np.unique(pairs, return_index=True, return_inverse=True)
        origin = np.append(graph.dest[example], graph.start)  # the last state is the start
        degree = np.diff(graph.offsets)[origin]
        arcs = spans(graph.offsets[origin], degree)
        source, dest = np.repeat(np.arange(len(origin)), degree), arc_dest[arcs]
        weight = np.exp(-graph.cost[arcs])

        def grouped(owner: Array, other: Array) -> tuple[Array, Array, Array]:
            order = np.argsort(owner, kind="stable")
            bounds = offsets_of(np.bincount(owner, minlength=len(origin)))
            return (
                packed(bounds, np.uint32),
                packed(other[order], np.uint32),
                packed(weight[order], np.float32),
            )

        self.entering, self.leaving = grouped(dest, source), grouped(source, dest)
        self.pdf = packed(np.append(pdfs[graph.ilabel[example]], 0), np.uint32)
        self.final = packed(np.exp(-graph.final[origin]), np.float32)
        self.transition_of_pdf = np.zeros(pdfs.max() + 1, np.int32)
        self.transition_of_pdf[pdfs[graph.ilabel]] = graph.ilabel


@dataclass(frozen=True, eq=False)
class GraphPosteriors:
    log_total: float  # with the scores' base
    expected_accuracy: float  # in frames; 0 unless the risk was asked for
    weights: Weights  # on one transition id for each pdf: posteriors, or the expected accuracy's gradient


def graph_posteriors(
    graph: LaneGraph,
    utterances: Sequence[Scores],
    acoustic_scale: float,
    *,
    references: Sequence[Array] | None = None,
    classes: Array | None = None,
    boost: float = 0.0,
    risk: bool = False,
    min_weight: float = 0.0,
) -> list[GraphPosteriors]:
    """Sum over all the graph's paths for each utterance, of which there should be a few hundred.

    A frame is correct when `classes[pdf]` equals the reference's class there, and then its log score falls by
    `boost`. Weights below `min_weight` are sampled: each becomes that or zero, without bias.
    """
    order = np.argsort([scores.num_frames for scores in utterances], kind="stable")
    classes = packed(np.arange(utterances[0].num_pdfs) if classes is None else classes, np.float32)
    results: dict[int, GraphPosteriors] = {}
    for first in range(0, len(order), LANES):
        group = order[first : first + LANES].tolist()
        batch = _Batch(graph, [utterances[index] for index in group], acoustic_scale, classes, boost, risk)
        for lane, index in enumerate(group if references else []):
            batch.references[: batch.lengths[lane], lane] = references[index]  # type: ignore[index]
        results.update(zip(group, batch.run(min_weight)))
    return [results[index] for index in range(len(order))]


class _Batch:
    def __init__(
        self,
        graph: LaneGraph,
        utterances: list[Scores],
        scale: float,
        classes: Array,
        boost: float,
        risk: bool,
    ) -> None:
        self.graph, self.utterances, self.classes, self.risk = graph, utterances, classes, risk
        self.scale, self.boost = float(scale), float(boost)
        self.lengths = np.zeros(LANES, np.int32)
        self.lengths[: len(utterances)] = [scores.num_frames for scores in utterances]
        self.starts = range(0, int(self.lengths.max()), _STEPS)
        self.references = np.full((len(self.starts) * _STEPS, LANES), -1, np.float32)

    def emissions(self, start: int) -> tuple[Array, Array]:
        """From frame `start`: (steps, pdfs, LANES) likelihoods, and the logs that were divided out."""
        model = self.utterances[0]
        frames = np.zeros((LANES, _STEPS, model.frames.shape[1]), np.float32)
        for lane, scores in enumerate(self.utterances):
            part = scores.frames[start : start + _STEPS]
            frames[lane, : len(part)] = part
        blocks, out, tops = vectors(*frames.shape[1:]), vectors(_STEPS, model.num_pdfs), vectors(_STEPS)
        blocks[:] = frames.transpose(1, 2, 0)
        score_blocks(blocks, model.rows, model.offsets, out)
        lane_passes.exponentiate(out, self.scale, self.classes, self.references[start:], self.boost, tops)
        return out, tops

    def run(self, min_weight: float) -> list[GraphPosteriors]:
        graph, layers, states = self.graph, 1 + self.risk, len(self.graph.pdf)
        alphas, totals = vectors(_STEPS + 1, layers, states), vectors(_STEPS)
        alphas[_STEPS] = 0
        alphas[_STEPS, 0, -1] = 1
        log_totals, ending = np.zeros(LANES), np.zeros((layers, LANES))
        checkpoints, kept = dict[int, Array](), dict[int, Array]()

        def forward(start: int, emissions: Array) -> None:
            alphas[0] = checkpoints[start]
            lane_passes.forward(
                graph.entering, graph.pdf, emissions, self.classes, self.references[start:], alphas, totals
            )

        for start in self.starts:
            checkpoints[start] = alphas[_STEPS].copy()
            emissions, tops = self.emissions(start)
            if len(kept) * emissions.size < _KEPT_EMISSIONS:
                kept[start] = emissions
            forward(start, emissions)
            left = self.lengths - start
            log_totals += (np.log(totals, dtype=float) + tops).sum(0, where=np.arange(_STEPS)[:, None] < left)
            for lane in np.flatnonzero((left > 0) & (left <= _STEPS)).tolist():
                ending[:, lane] = alphas[left[lane], :, :, lane].astype(float) @ graph.final

        betas, found = vectors(2, layers, states), []
        betas[:] = 0
        # Evenly spread starting remainders, which depend on nothing but the utterance.
        phases = 0.618034 * np.arange(self.utterances[0].num_pdfs)[:, None] + 0.754878 * self.lengths
        carried = packed(min_weight * (phases % 1 - 0.5), np.float32)
        for start in reversed(self.starts):
            emissions = kept.pop(start) if start in kept else self.emissions(start)[0]
            forward(start, emissions)
            gammas = vectors(*emissions.shape[:2])
            inputs = graph.leaving, graph.pdf, emissions, self.classes, self.references[start:]
            lane_passes.backward(
                *inputs, graph.final, packed(self.lengths - start, np.float32), alphas, betas, gammas
            )
            lane_passes.thin(gammas, self.lengths - start, float(min_weight), carried)
            places = np.flatnonzero(gammas.ravel() != 0)
            rows, lane_of = np.divmod(places.astype(np.int32), LANES)
            steps, pdf = np.divmod(rows, gammas.shape[1])
            found.append((lane_of.astype(np.uint8), start + steps, pdf, gammas.ravel()[places]))

        lane_of, frame, pdf, value = map(np.concatenate, zip(*found))
        order = np.argsort(lane_of, kind="stable")
        results = []
        for lane, own in enumerate(np.split(order, offsets_of(np.bincount(lane_of, minlength=LANES))[1:-1])):
            if lane == len(self.utterances):
                break
            weights = Weights(frame[own], graph.transition_of_pdf[pdf[own]], value[own])
            log_total = (
                log_totals[lane] + np.log(ending[0, lane]) + self.scale * self.utterances[lane].base.sum()
            )
            results.append(
                GraphPosteriors(log_total, self.risk * ending[-1, lane] / ending[0, lane], weights)
            )
        return results
