"""Computes the table of generative-kernel features in Gales's slides, and tests its claims: toy.py FOLDER."""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.families.multinomial import Multinomial
from dtk.io.files import write_text
from dtk.kernels.score_space import ScoreSpace, Space
from dtk.models.classifier import Classifier
from dtk.models.classifier_training import Generative, train_ml

STRINGS, LABELS = ("AAAA", "BBBB", "AABB", "BBAA"), np.array([0, 0, 1, 1])
BATCH = Batch.of([np.array([["AB".index(symbol)] for symbol in string]) for string in STRINGS])
SLIDE = {
    "log-likelihood": (-1.11, -1.11, -1.11, -1.11),
    "d2A": (0.50, -0.50, 0.33, -0.33),
    "d2A d2A printed": (-3.83, 0.17, -3.28, -0.61),
    "d2A d3A": (-0.17, -0.17, -0.06, -0.06),
}
# Features, and whether the slide says that a hyperplane separates the classes with them.
CLAIMS = {
    "order0": (["log-likelihood"], False),
    "order1": (["log-likelihood", "d2A", "d3A"], False),
    "within_printed": (["d2A d2A printed"], False),
    "within_true": (["d2A d2A"], False),
    "cross": (["d2A d3A"], True),
    "order1_within_printed": (["d2A", "d2A d2A printed"], None),
    "order1_within_true": (["d2A", "d2A d2A"], None),
}
WHY = """\
The slide's third row is not a second derivative. Let n count a path's frames in state 2, and nA those that
show A. With s = nA / b(A) - n, the second derivative is Var[s] - E[nA] / b(A)^2 + E[n]. The slide's numbers
are those of Var[s] - 2 E[nA] / b(A)^2, which counts the middle term twice and lacks the last."""


def trained() -> Classifier:
    copies = np.tile(np.arange(len(STRINGS)), 20)  # Updates ignore a state that has only a few frames.
    settings = Generative("multinomial", num_states=2, prior_count=0)
    return train_ml(BATCH.selected(copies), LABELS[copies], ["1", "2"], Multinomial(1, 2), settings)


def features(classifier: Classifier) -> dict[str, Array]:
    """The slide differentiates in w, where b = w / sum w, and dtk in the logits ln w. Both divide by T."""
    b = classifier.model.mixtures.parameters[:2].ravel()  # 2A, 2B, 3A, 3B
    space = Space(order=2, classes="1", parameters="m", second_parameters="m")
    log_likelihood, gradient, triangle = np.split(ScoreSpace(classifier, space).vectors(BATCH).T, [1, 5])
    counts = ScoreSpace(classifier, Space("counts", classes="1")).vectors(BATCH).T
    within = (triangle[0] - gradient[0]) / b[0] ** 2
    return {
        "log-likelihood": log_likelihood[0],
        "d2A": gradient[0] / b[0],
        "d2A d2A printed": within - counts[0] / b[0] ** 2 - counts[:2].sum(axis=0),
        "d2A d2A": within,
        "d2A d3A": triangle[2] / (b[0] * b[2]),
        "d3A": gradient[2] / b[2],
    }


def fewest_errors(points: Array) -> int:
    """Of any hyperplane, by linear programs. With bounded weights, rounding errors separate nothing."""
    signed = (1 - 2 * LABELS[:, None]) * np.column_stack((points, np.ones(len(points))))

    def separable(rows: Array) -> bool:
        return linprog(np.zeros(rows.shape[1]), rows, -np.ones(len(rows)), bounds=(-1e4, 1e4)).success

    sizes = range(len(points), 0, -1)
    return len(points) - next(
        n for n in sizes if any(separable(np.array(r)) for r in combinations(signed, n))
    )


def main(folder: Path) -> None:
    classifier = trained()
    model, rows, faults = classifier.model, features(classifier), []
    print("Both classes' HMMs, by maximum likelihood:")
    print("  b(A) in each state:", model.mixtures.parameters[:, 0].round(3))
    print(
        "  self-loops:        ", np.exp(model.transitions.log_probs[model.transitions.is_self_loop]).round(3)
    )
    print(f"\n{'feature':16}" + "".join(f"{string:>9}" for string in STRINGS))
    for name, values in rows.items():
        if name in SLIDE and not np.allclose(values, SLIDE[name], atol=0.005):
            faults.append(name)
        verdict = (
            "" if name not in SLIDE else "  NOT as on the slide" if name in faults else "  as on the slide"
        )
        print(f"{name:16}" + "".join(f"{value:9.4f}" for value in values) + verdict)
    print(f"\n{WHY}\n\n{'features':28}linearly separable  the slide says")
    results = "system\terrors\ttotal\tpercent\n"
    for system, (names, claim) in CLAIMS.items():
        errors = fewest_errors(np.column_stack([rows[name] for name in names]))
        faults += [system] if claim == bool(errors) else []
        words = {True: "yes", False: "no", None: "nothing"}
        print(f"{', '.join(names):28}{words[not errors]:20}{words[claim]}")
        results += f"{system}\t{errors}\t{len(STRINGS)}\t{100 * errors / len(STRINGS):.2f}\n"
    distinct = len(set(rows["d2A"].round(3))) == len(STRINGS)
    print(f"d2A alone tells the four strings apart, so a curved boundary separates them: {words[distinct]}")
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / "results.tsv", results)
    if faults or not distinct:
        sys.exit(f"toy.py: error: the slide is not reproduced: {', '.join(faults) or 'd2A'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
