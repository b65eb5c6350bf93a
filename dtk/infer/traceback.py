"""The search's backward pass: finds the arcs that joined the tokens near the best path."""

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import inner_kernel, kernel
from dtk.infer.scorer import LANES
from dtk.infer.token_passing import INF, RING, ScoreCache, Tokens, fill_cache

# `extra` is how much the best path through the token costs beyond the best of all.
NODE = np.dtype([("token", "i4"), ("step", "i4"), ("extra", "f4"), ("rank", "i4")])
# `arc` is the graph's, or -1 for ending in the source's state.
LINK = np.dtype([("source", "i4"), ("dest", "i4"), ("arc", "i4"), ("score", "f4"), ("cost", "f4")])


@inner_kernel
def trace_back(
    entering: tuple[Array, Array],
    depth: Array,
    cache: ScoreCache,
    tokens: Tokens,
    last: int,
    ending: Array,
    acoustic_scale: float,
    beam: float,
    nodes: Array,
    links: Array,
    places: tuple[Array, Array],
) -> tuple[int, int]:
    """Fill `nodes` and `links` from step `last`, whose tokens have the extra costs `ending`, back to 0.

    A beam of 0 follows one arc into each node. Node 0 is the end, and `rank` orders the nodes from there.
    Returns how many there are of each, or zeros if they do not fit.
    `places` map (step parity, state) to a token and to a node; any stale value is recognised.
    """
    (bounds, arcs), (token_at, node_at) = entering, places
    states, costs, starts = tokens.state, tokens.cost, tokens.starts
    nodes[0].token, nodes[0].step, nodes[0].rank = -1, last, 0
    num_nodes, num_links, rank = 1, 0, 1
    if len(ending) >= min(len(nodes), len(links)):
        return 0, 0
    for token in range(starts[last], starts[last + 1]):
        token_at[last % 2, states[token]] = token
        if ending[token - starts[last]] <= beam:
            node, link = nodes[num_nodes], links[num_links]
            node.token, node.step, node.extra, node.rank = token, last, ending[token - starts[last]], 0
            link.source, link.dest, link.arc, link.score = num_nodes, 0, -1, 0.0
            node_at[last % 2, states[token]] = num_nodes
            num_nodes, num_links = num_nodes + 1, num_links + 1

    first_node = 1
    for step in range(last, -1, -1):
        frame = tokens.first + step - 1
        block, lane, parity = frame // LANES, frame % LANES, np.uint32(1 - step % 2)
        for token in range(starts[max(step - 1, 0)], starts[step]):
            token_at[parity, states[np.uint32(token)]] = token
        # Epsilon arcs lead to deeper states, so a node's extra cost is settled before its depth comes up.
        level = 0
        for index in range(first_node, num_nodes):
            level = max(level, depth[states[nodes[index].token]])
        first_earlier = num_nodes
        while level >= 0:
            for index in range(first_node, num_nodes):
                state = states[nodes[index].token]
                if nodes[index].step != step or depth[state] != level:
                    continue
                nodes[index].rank, rank = rank, rank + 1
                degree = bounds[2 * state + 2] - bounds[2 * state]
                if num_links + degree > len(links) or num_nodes + degree > len(nodes):
                    return 0, 0

                # The arcs that could have led here wait in the free links, with a token as their source.
                end, best = num_links, num_links
                for arc in range(bounds[2 * state + (step == 0)], bounds[2 * state + 2]):
                    record, before = arcs[arc], step - (arc < bounds[2 * state + 1])
                    token = token_at[before & 1, record.state]
                    if not starts[before] <= token < starts[before + 1] or states[token] != record.state:
                        continue
                    link = links[end]
                    link.source, link.dest, link.arc, link.score = token, before, record.origin, 0.0
                    link.cost = costs[token] + record.cost
                    if before < step:
                        if costs[token] > tokens.cutoff[before]:
                            continue
                        serial = cache.serial[block, record.pdf]
                        if serial <= cache.made[0] - RING:
                            serial = fill_cache(cache, block, np.int64(record.pdf))
                        link.score = cache.ring[serial % RING, lane]
                        link.cost -= acoustic_scale * link.score + tokens.shift[step]
                    best = end if link.cost < links[best].cost else best
                    end += 1

                least = links[best].cost
                for candidate in range(num_links, end):
                    link = links[candidate]
                    token, before, extra = link.source, link.dest, nodes[index].extra + (link.cost - least)
                    if candidate != best and not (beam > 0 and extra <= beam):
                        continue
                    source = node_at[before & 1, states[token]]
                    if not 0 < source < num_nodes or nodes[source].token != token:
                        source = node_at[before & 1, states[token]] = num_nodes
                        nodes[source].token, nodes[source].step, nodes[source].extra = token, before, INF
                        num_nodes += 1
                    nodes[source].extra = min(nodes[source].extra, extra)
                    kept = links[num_links]
                    kept.source, kept.dest, kept.arc, kept.score = source, index, link.arc, link.score
                    num_links += 1
            level -= 1
        first_node = first_earlier
    return num_nodes, num_links


@kernel
def lattice_arrays(
    nodes: Array, links: Array, tokens: Tokens, labels: tuple[Array, Array, Array], final: Array, base: Array
) -> tuple[Array, ...]:
    """The fields of the Lattice that these links form."""
    ilabel, olabel, cost = labels
    last = len(nodes) - 1
    times, places = np.empty(len(nodes), np.int32), np.zeros(len(nodes) + 1, np.int32)
    for node in nodes:
        times[last - node.rank] = node.step
    for link in links:
        places[last - nodes[link.source].rank + 1] += 1
    for index in range(last):
        places[index + 1] += places[index]

    size = len(links)
    source, dest, word = np.empty(size, np.int32), np.empty(size, np.int32), np.zeros(size, np.int32)
    graph_cost, acoustic_cost = np.empty(size), np.zeros(size)
    offsets, transitions = np.zeros(size + 1, np.int32), np.zeros(size, np.int32)
    for link in links:
        node = nodes[link.source]
        arc = places[last - node.rank]
        places[last - node.rank] += 1
        source[arc], dest[arc] = last - node.rank, last - nodes[link.dest].rank
        if link.arc < 0:
            graph_cost[arc] = final[tokens.state[node.token]]
        else:
            word[arc], graph_cost[arc], transitions[arc] = olabel[link.arc], cost[link.arc], ilabel[link.arc]
            if transitions[arc]:
                acoustic_cost[arc] = -(link.score + base[tokens.first + node.step])
    for arc in range(size):
        label = transitions[arc]
        transitions[offsets[arc]] = label
        offsets[arc + 1] = offsets[arc] + (label != 0)
    return times, source, dest, word, graph_cost, acoustic_cost, offsets, transitions[: offsets[size]]
