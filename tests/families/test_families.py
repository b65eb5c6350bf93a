from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dtk.core.errors import UnusableUtterance
from dtk.families.mixtures import Mixtures
from dtk.families.registry import FAMILIES
from dtk.update.growth import growth_transform
from tests.families.examples import draws, each_family, example


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def log_densities(family, parameters, x):
    exponent = family.statistics(x) @ family.natural(parameters).T
    return family.log_base(x)[:, None] + exponent - family.log_normaliser(parameters)


def from_natural(family, theta):
    """The inverse of `natural`, written independently."""
    if family.name == "diag":
        return np.hstack((-0.5 * theta[:, :3] / theta[:, 3:], -0.5 / theta[:, 3:]))
    if family.name == "full":
        covariances = np.linalg.inv(-family.covariances(theta) * (1 + np.eye(3)))
        return family.joined(np.einsum("cij,cj->ci", covariances, theta[:, :3]), covariances)
    return {"exponential": -theta, "dirichlet": theta}.get(family.name, np.exp(theta))


SCIPY = {
    "diag": lambda f, p, x: stats.norm.logpdf(x, p[:3], np.sqrt(p[3:])).sum(axis=1),
    "full": lambda f, p, x: stats.multivariate_normal.logpdf(x, p[:3], f.covariances(p[None])[0]),
    "poisson": lambda f, p, x: stats.poisson.logpmf(x, p).sum(axis=1),
    "exponential": lambda f, p, x: stats.expon.logpdf(x, scale=1 / p).sum(axis=1),
    "dirichlet": lambda f, p, x: stats.dirichlet.logpdf(x.T, p),
    "multinomial": lambda f, p, x: stats.multinomial.logpmf(np.eye(4)[x.astype(int)], 1, p.reshape(3, 4)).sum(
        1
    ),
}


@each_family
def test_densities_equal_scipy(name, rng):
    family, parameters = example(name, 2, rng)
    x = draws(family, parameters[0], 20, rng)
    expected = np.column_stack([SCIPY[name](family, row, x) for row in parameters])
    assert_allclose(log_densities(family, parameters, x), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["diag", "full"])
def test_the_origin_changes_no_density(name, rng):
    family, parameters = example(name, 2, rng)
    moved, x = replace(family, origin=np.float32([1, -2, 3])), rng.normal(size=(5, 3))
    assert_allclose(log_densities(moved, parameters, x), log_densities(family, parameters, x))
    assert_allclose(moved.from_mean_parameters(moved.mean_parameters(parameters)), parameters)


@each_family
def test_log_normaliser_generates_the_moments(name, rng):
    family, parameters = example(name, 1, rng)
    theta, steps = family.natural(parameters), 1e-4 * np.eye(family.size)

    def gradient(at):
        up, down = (family.log_normaliser(from_natural(family, at + sign * steps)) for sign in (1, -1))
        return (up - down) / 2e-4

    hessian = np.array([(gradient(theta + step) - gradient(theta - step)) / 2e-4 for step in steps])
    sample = family.statistics(draws(family, parameters[0], 100_000, rng))
    deviations = sample.std(axis=0)
    assert_allclose(gradient(theta), family.mean_parameters(parameters)[0], rtol=1e-4)
    assert_allclose((gradient(theta) - sample.mean(axis=0, dtype=float)) / deviations, 0, atol=0.02)
    assert_allclose((hessian - np.cov(sample.T)) / np.outer(deviations, deviations), 0, atol=0.05)


@each_family
def test_ml_recovers_sampled_parameters(name, rng):
    family, parameters = example(name, 1, rng)
    eta = family.statistics(draws(family, parameters[0], 100_000, rng)).mean(axis=0, dtype=float)
    assert_allclose(family.floored(eta[None], eta, 0.001), parameters, rtol=0.03, atol=0.03)


def test_dirichlet_inverts_its_mean_parameters_at_any_scale(rng):
    family, concentrations = FAMILIES["dirichlet"](4), 10 ** rng.uniform(-3, 4, (500, 4))
    assert_allclose(family.from_mean_parameters(family.mean_parameters(concentrations)), concentrations, 1e-5)


@each_family
def test_smallest_d_is_tight(name, rng):
    family, parameters = example(name, 20, rng)
    eta, weights = family.mean_parameters(parameters), rng.normal(-0.2, 1, (20, 20))
    count = weights.sum(axis=1)
    excess = weights @ family.statistics(family.sample(parameters, rng)) - count[:, None] * eta
    smallest = family.smallest_d(parameters, excess, count)

    def valid(row, d):
        new = growth_transform(eta[row], excess[row], count[row], d)[None]
        if name == "dirichlet":
            return count[row] + d > 0 and np.exp(new).sum() < 1
        return count[row] + d > 0 and family.valid(family.from_mean_parameters(new))

    assert all(valid(row, d + 1e-6) and not valid(row, d - 1e-6) for row, d in enumerate(smallest))


@pytest.mark.parametrize(
    ("name", "old", "x", "weights", "smallest", "new"),
    [
        ("diag", [0, 1], [[1], [3]], [0.5, -1], 9.216991, [-0.128205, 0.573307]),
        ("full", [0, 1], [[1], [3]], [0.5, -1], 9.216991, [-0.128205, 0.573307]),
        ("poisson", [2], [[1], [3]], [0.5, -1], 1.25, [1.923077]),
        ("exponential", [2], [[1], [3]], [0.5, -1], 5, [2.6]),
        ("multinomial", [0.25, 0.75], [[0], [1]], [1, -1.5], 2, [0.307692, 0.692308]),
        ("dirichlet", [2, 3], [[0.5, 0.5], [0.1, 0.9]], [0.5, -1], 3.679705, [2.320685, 3.234348]),
    ],
)
def test_worked_growth_transforms(name, old, x, weights, smallest, new):
    family, old, count = FAMILIES[name](len(x[0])), np.array([old], float), np.sum(weights, keepdims=True)
    eta = family.mean_parameters(old)
    excess = weights @ family.statistics(np.array(x, float)) - count * eta
    assert_allclose(family.smallest_d(old, excess, count), smallest, atol=1e-6)
    assert_allclose(family.from_mean_parameters(growth_transform(eta, excess, count, 20))[0], new, atol=1e-6)


@each_family
def test_free_gradient_equals_finite_differences(name, rng):
    family, (here, data) = example(name, 2, rng)
    free, eta, steps = family.free(here[None]), family.mean_parameters(data[None]), 1e-6 * np.eye(family.size)
    etas = np.repeat(eta, family.size, axis=0)
    up, down = (family.expected_log_density(family.from_free(free + sign * steps), etas) for sign in (1, -1))
    gradient = family.free_gradient(here[None], eta - family.mean_parameters(here[None]))
    assert_allclose(family.from_free(free)[0], here)
    assert_allclose(gradient[0], (up - down) / 2e-6, atol=1e-6)


@each_family
def test_frames_are_the_statistics_and_a_one(name, rng):
    family, parameters = example(name, 50, rng)
    feats = np.float32(family.sample(parameters, rng) + 100 * (name in ("diag", "full")))
    family = family.centred_on_data(feats)
    expected = np.float32(np.column_stack((family.statistics(feats), np.ones(len(feats)))))
    np.testing.assert_array_equal(family.frames(feats), expected)


@each_family
@pytest.mark.parametrize("value", [0, 1])
def test_identical_frames_give_floored_distributions(name, value, rng):
    family, _ = example(name, 1, rng)
    frame = np.float32([[0.2, 0.3, 0.5]] if name == "dirichlet" else [[value] * 3])
    eta = family.statistics(frame).astype(float)
    mixtures = Mixtures.single(family, family.floored(eta, eta[0], 0.001))
    assert np.isfinite(mixtures.family.frames(frame) @ mixtures.rows.T).all()


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        *((name, [0, bad, 0]) for name in FAMILIES for bad in (np.nan, np.inf, -1e20)),
        *(("poisson", [1, bad, 1]) for bad in (-1, 0.5)),
        *(("multinomial", [1, bad, 1]) for bad in (-1, 0.5, 4)),
        ("exponential", [1, 1, -0.1]),
        ("dirichlet", [0, 0.5, 0.5]),
        ("dirichlet", [0.5, 0.5, 0.5]),
    ],
)
def test_frames_outside_the_support_are_named(name, frame, rng):
    family, parameters = example(name, 5, rng)
    feats = family.sample(parameters, rng).astype(np.float32)
    family.check(feats)
    feats[3] = frame
    with pytest.raises(UnusableUtterance, match="frame 3 "):
        family.check(feats)


def test_mixtures_sample_by_weight(rng):
    mixtures = Mixtures(FAMILIES["diag"](1), [[-9, 1], [0, 1], [20, 1]], [1, 0.25, 0.75], [0, 1, 3])
    x = mixtures.sample([0, 1] * 2000, rng)[:, 0]
    assert x[::2].mean() == pytest.approx(-9, abs=0.1)
    assert (x[1::2] > 10).mean() == pytest.approx(0.75, abs=0.03)
