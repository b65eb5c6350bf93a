"""Graphs under construction, as unsorted arcs. Many small graphs can be built at once, side by side."""

from dataclasses import dataclass, replace

import numpy as np

from dtk.core.arrays import Array, offsets_of, spans
from dtk.core.graph import Graph


@dataclass(frozen=True, eq=False)
class Network:
    source: Array
    dest: Array
    ilabel: Array
    olabel: Array
    cost: Array
    final: Array  # (states): the cost of ending there, or inf
    starts: Array  # The start state of each graph.
    owner: Array  # (states): which graph each belongs to

    @classmethod
    def of(cls, graph: Graph) -> "Network":
        costs = graph.cost.astype(float), graph.final.astype(float)
        one_graph = np.array([graph.start]), np.zeros(graph.num_states, np.int32)
        return cls(graph.source, graph.dest, graph.ilabel, graph.olabel, *costs, *one_graph)

    @property
    def num_states(self) -> int:
        return len(self.final)

    def with_arcs(self, arcs: Array) -> "Network":
        """The same states with only these arcs, which may repeat."""
        columns = (column[arcs] for column in (self.source, self.dest, self.ilabel, self.olabel, self.cost))
        return Network(*columns, self.final, self.starts, self.owner)  # type: ignore[call-arg]

    def with_states(self, states: Array) -> "Network":
        """Only these states, renumbered in this order. No arc may touch another."""
        number = np.zeros(self.num_states, np.int32)
        number[states] = np.arange(len(states))
        ends = {"source": number[self.source], "dest": number[self.dest], "starts": number[self.starts]}
        return replace(self, final=self.final[states], owner=self.owner[states], **ends)

    def compacted(self) -> "Network":
        """Without the states that no arc enters, which must have no arcs of their own."""
        entered = np.zeros(self.num_states, bool)
        entered[self.dest] = entered[self.starts] = True
        return self.with_states(np.flatnonzero(entered))

    def graphs(self) -> list[Graph]:
        net = self.with_states(np.argsort(self.owner, kind="stable"))
        whole = Graph.from_arcs(net.source, net.dest, net.ilabel, net.olabel, net.cost, net.final)
        bounds = np.searchsorted(net.owner, np.arange(len(net.starts) + 1)).tolist()
        graphs = []
        for start, first, end in zip(net.starts.tolist(), bounds, bounds[1:]):
            offsets = whole.offsets[first : end + 1]
            arcs = slice(offsets[0], offsets[-1])
            columns = whole.dest[arcs] - first, whole.ilabel[arcs], whole.olabel[arcs], whole.cost[arcs]
            graphs.append(Graph(start - first, offsets - offsets[0], *columns, whole.final[first:end]))
        return graphs


def join(keys: Array, table: Array, num_keys: int) -> tuple[Array, Array]:
    """Every pair (i, j) with `keys[i] == table[j]`, in order of i."""
    sizes = np.bincount(table, minlength=num_keys)
    counts = sizes[keys]
    matches = np.argsort(table, kind="stable")[spans(offsets_of(sizes)[keys], counts)]
    return np.repeat(np.arange(len(keys)), counts), matches


def distinct(keys: Array) -> Array:
    """`np.unique`, by sorting: its hash table is several times slower on these arrays."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
