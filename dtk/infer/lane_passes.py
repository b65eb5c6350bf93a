"""The kernels of lattice-free forward-backward.

Values are (steps, layers, states, LANES). Layer 0 holds the paths' mass; layer 1, when there is one, holds
their mass times their accuracy.
"""

import numpy as np

from dtk.core.arrays import Array
from dtk.core.jit import inner_kernel, kernel
from dtk.infer.scorer import LANES, lanes

# Floors, relative to a frame's total, that keep every product clear of underflow.
_MIN_MASS, _MIN_EMISSION = 1e-18, 1e-14


@kernel
def exponentiate(
    scores: Array, scale: float, classes: Array, references: Array, boost: float, tops: Array
) -> None:
    steps, num_pdfs = scores.shape[:2]
    for step in range(steps):
        top, reference = lanes.full(-1e34), lanes.load(references, step)
        for pdf in range(num_pdfs):
            row = step * num_pdfs + pdf
            score = lanes.load(scores, row) * scale - lanes.equal(reference, classes[pdf]) * boost
            lanes.store(scores, row, score)
            top = lanes.maximum(top, score)
        for row in range(step * num_pdfs, (step + 1) * num_pdfs):
            lanes.store(scores, row, lanes.maximum(lanes.exp(lanes.load(scores, row) - top), _MIN_EMISSION))
        lanes.store(tops, step, top)


@inner_kernel
def _propagate(arcs: tuple[Array, Array, Array], values: Array, source: int, dest: int) -> None:
    """Set each state's row, counted from `dest`, to the weighted sum of its neighbours' from `source`."""
    bounds, neighbour, weight = arcs
    for state in range(len(bounds) - 1):
        total = lanes.full(0.0)
        for arc in range(bounds[state], bounds[state + 1]):
            total += lanes.load(values, source + neighbour[arc]) * weight[arc]
        lanes.store(values, dest + state, total)


@inner_kernel
def _emit(
    values: Array, row: int, pdfs: Array, emissions: Array, classes: Array, reference: Array, total: Array
) -> None:
    """Multiply one frame's emissions into the layers from `row`, and divide by their total mass."""
    layers, states = values.shape[1:3]
    mass = lanes.full(1e-35)
    for state in range(states):
        mass += lanes.load(values, row + state) * lanes.load(emissions, pdfs[state])
    lanes.store(total, 0, mass)
    factor = lanes.full(1.0) / mass
    for state in range(states):
        emission = lanes.load(emissions, pdfs[state]) * factor
        mass = lanes.maximum(lanes.load(values, row + state) * emission, _MIN_MASS)
        lanes.store(values, row + state, mass)
        if layers == 2:
            gain = mass * lanes.equal(lanes.load(reference, 0), classes[pdfs[state]])
            lanes.store(
                values, row + states + state, lanes.load(values, row + states + state) * emission + gain
            )


@kernel
def forward(
    arcs: tuple[Array, Array, Array],
    pdfs: Array,
    emissions: Array,
    classes: Array,
    references: Array,
    alphas: Array,
    totals: Array,
) -> None:
    """Fill `alphas[1:]` from `alphas[0]`."""
    layers, states = alphas.shape[1:3]
    for step in range(len(emissions)):
        row = (step + 1) * layers * states
        for layer in range(layers):
            _propagate(arcs, alphas, row - (layers - layer) * states, row + layer * states)
        _emit(alphas, row, pdfs, emissions[step], classes, references[step], totals[step])


@kernel
def backward(
    arcs: tuple[Array, Array, Array],
    pdfs: Array,
    emissions: Array,
    classes: Array,
    references: Array,
    final: Array,
    lengths: Array,
    alphas: Array,
    betas: Array,
    gammas: Array,
) -> None:
    """Fill `gammas` by pdf. `betas[1]` carries the following frame, with its emission, from call to call."""
    (layers, states), num_pdfs = alphas.shape[1:3], emissions.shape[1]
    unused = np.empty(LANES, np.float32)
    gammas[:] = 0.0
    for step in range(len(emissions) - 1, -1, -1):
        row = (step + 1) * layers * states
        for layer in range(layers):
            _propagate(arcs, betas, (layers + layer) * states, layer * states)
        ends = lanes.equal(lanes.load(lengths, 0), step + 1)
        goes_on = lanes.full(1.0) - ends
        total, accuracy = lanes.full(1e-37), lanes.full(0.0)
        for state in range(states):
            alpha, beta = (
                lanes.load(alphas, row + state),
                lanes.load(betas, state) * goes_on + ends * final[state],
            )
            lanes.store(betas, layers * states + state, beta)
            total += alpha * beta
            if layers == 2:
                ahead = lanes.load(betas, states + state) * goes_on
                lanes.store(betas, 3 * states + state, ahead)
                accuracy += lanes.load(alphas, row + states + state) * beta + alpha * ahead
        factor = lanes.full(1.0) / total
        for state in range(states):
            alpha, beta = lanes.load(alphas, row + state), lanes.load(betas, layers * states + state)
            gamma = alpha * beta
            if layers == 2:
                both = lanes.load(alphas, row + states + state) * beta + alpha * lanes.load(
                    betas, 3 * states + state
                )
                gamma = both - gamma * accuracy * factor
            place = step * num_pdfs + pdfs[state]
            lanes.store(gammas, place, lanes.load(gammas, place) + gamma * factor)
        _emit(betas, layers * states, pdfs, emissions[step], classes, references[step], unused)


@kernel
def thin(gammas: Array, lengths: Array, quantum: float, carried: Array) -> None:
    """Clear the frames past each lane's end, and round the values below `quantum` to it or to zero.

    What rounding loses is carried to the pdf's next frame, so the sums stay unbiased with far fewer entries.
    """
    unit = np.float32(quantum)
    for step in range(len(gammas) - 1, -1, -1):
        for pdf in range(gammas.shape[1]):
            for lane in range(LANES):
                value = gammas[step, pdf, lane] if step < lengths[lane] else np.float32(0)
                small = 0 < abs(value) < unit
                owed = carried[pdf, lane] + value
                paid = np.rint(owed / unit) * unit
                carried[pdf, lane] = owed - paid if small else carried[pdf, lane]
                gammas[step, pdf, lane] = paid if small else value
