import numpy as np
import pytest

from dtk.core.errors import DtkError
from dtk.update.fmllr import Fmllr, FmllrOptions
from dtk.update.lda import LdaStats, lda_transform
from dtk.update.mllt import mllt_stats, mllt_transform


def problem(frames, offset=0.0, dim=4, size=300):
    """Gaussians, and frames drawn from them with hard posteriors."""
    rng = np.random.default_rng(0)
    means, variances = offset + 3 * rng.normal(size=(size, dim)), rng.uniform(0.3, 3, (size, dim))
    chosen = rng.integers(size, size=frames)
    feats = rng.normal(means[chosen], np.sqrt(variances[chosen])).astype(np.float32)
    return means, variances, feats, (np.arange(frames), chosen, rng.uniform(0.5, 1.5, frames))


def slopes(function, point, step=1e-5):
    nudges = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([function(point + nudge) - function(point - nudge) for nudge in nudges]) / (2 * step)


def adapted(means, variances, feats, posteriors, **options):
    fmllr = Fmllr(means, variances, np.ones(len(means)), FmllrOptions(**options))
    return fmllr.estimate(fmllr.stats(feats, posteriors))


MIXING = np.eye(4) + 0.2 * np.random.default_rng(1).normal(size=(4, 4))


def test_fmllr_maximises_the_likelihood_and_reports_its_gain():
    means, variances, feats, posteriors = problem(700)
    feats, (_, chosen, values) = feats @ MIXING + 1, posteriors

    def likelihood(transform):
        errors = feats @ transform[:, :4].T + transform[:, 4] - means[chosen]
        by_frame = np.linalg.slogdet(transform[:, :4])[1] - (errors**2 / variances[chosen]).sum(axis=1) / 2
        return values @ by_frame

    result = adapted(means, variances, feats, posteriors, fmllr_tau=0)
    best = result.transform.astype(float)
    assert np.abs(slopes(likelihood, best)).max() < 0.05
    assert result.gain == pytest.approx(likelihood(best) - likelihood(np.eye(4, 5)), rel=1e-5)
    assert adapted(means, variances, feats, posteriors, fmllr_tau=0, fmllr_num_iters=1).gain < result.gain


@pytest.mark.parametrize("offset", [0, 1e4])
def test_fmllr_undoes_a_distortion_even_far_from_zero(offset):
    means, variances, clean, posteriors = problem(20000, offset)
    feats = (clean - offset) @ MIXING + offset + 1
    transform = adapted(means, variances, feats, posteriors, fmllr_tau=0).transform
    assert np.abs(feats @ transform[:, :4].T + transform[:, 4] - clean).mean() < 0.03


def test_the_prior_pulls_towards_the_identity():
    means, variances, feats, posteriors = problem(700)
    moves = [
        np.abs(
            adapted(means, variances, feats @ MIXING, posteriors, fmllr_tau=tau).transform - np.eye(4, 5)
        ).max()
        for tau in (0, 700, 1e9)
    ]
    assert moves[0] > 1.3 * moves[1] > 0.1 and moves[2] < 1e-4


def test_fmllr_falls_back_when_frames_are_few_or_degenerate():
    assert [adapted(*problem(frames)).kind for frames in (0, 20, 100, 300)] == [
        "identity",
        "identity",
        "diag",
        "full",
    ]
    assert adapted(*problem(20), fmllr_min_count_diag=10).kind == "diag"
    assert adapted(*problem(100), fmllr_min_count=350).kind == "full"
    means, variances, feats, posteriors = problem(700)
    feats[:, 1] = feats[:, 0]
    assert adapted(means, variances, feats, posteriors, fmllr_tau=0).kind == "diag"
    feats[:, 1] = 7
    assert adapted(means, variances, feats, posteriors, fmllr_tau=0).kind == "identity"


def test_mllt_maximises_the_likelihood():
    means, variances, feats, posteriors = problem(3000)
    means, feats, (_, chosen, values) = means @ MIXING, feats @ MIXING, posteriors

    def likelihood(rotation):
        errors = (feats - means[chosen]) @ rotation.T
        return values @ (np.linalg.slogdet(rotation)[1] - (errors**2 / variances[chosen]).sum(axis=1) / 2)

    rotation = mllt_transform(mllt_stats(feats, posteriors, means, variances))
    assert np.abs(slopes(likelihood, rotation)).max() < 0.05
    np.testing.assert_allclose(rotation @ MIXING.T, np.eye(4), atol=0.08)
    with pytest.raises(DtkError, match="too few"):
        mllt_transform(mllt_stats(feats, tuple(each[:2] for each in posteriors), means, variances))


def test_lda_whitens_the_classes_and_ignores_constant_and_repeated_features():
    _, _, feats, (frames, classes, _) = problem(3000, size=10)
    feats = np.c_[feats @ MIXING, np.full(3000, 7.3), feats @ MIXING[:, 0]]
    stats = LdaStats.of(feats, frames, classes, np.ones(3000), 12)
    transform, separations = lda_transform(stats, 3)
    projected = feats @ transform.T
    centres = np.array([projected[classes == each].mean(axis=0) for each in range(10)])[classes]
    np.testing.assert_allclose(np.cov((projected - centres).T, bias=True), np.eye(3), atol=1e-6)
    np.testing.assert_allclose(np.cov(centres.T, bias=True), np.diag(separations[:3]), atol=1e-6)
    assert separations.tolist() == sorted(separations, reverse=True)
    with pytest.raises(DtkError, match="not from 1 to 4"):
        lda_transform(stats, 5)
