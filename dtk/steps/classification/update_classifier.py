from dataclasses import replace
from pathlib import Path
from typing import Annotated

from dtk.core.checks import check_not_negative, check_positive
from dtk.core.errors import DtkError, naming
from dtk.feat.settings import MODEL_SETTINGS
from dtk.io.files import write_json
from dtk.io.stats import read_stats
from dtk.kernels.augmented import Augmented, read_any_classifier, write_augmented
from dtk.kernels.sharded import augmented_step
from dtk.kernels.tangent import check_kinds
from dtk.models.classifier import write_classifier
from dtk.models.hmm import Hmm
from dtk.models.loglinear import LogLinear
from dtk.stages.feature_settings import model_settings
from dtk.steps.classification._folders import check_output
from dtk.update.conditional import Fitting, gradient_step
from dtk.update.ebw import Ebw
from dtk.update.gradient import gradient_update


def update_classifier(
    classifier_folder: Path,
    stats: str,
    folder: Path,
    *,
    step_size: Annotated[float, "The length of the step; 1 resembles an EBW step."] = 0.3,
    l2: Annotated[float, "The penalty, as in the model's own trainer; for HMMs, its --tau."] = Fitting.l2,
    parameters: Annotated[
        str, "Of HMMs or an augmented model: means, variances, weights, transitions."
    ] = "mvwt",
) -> None:
    """Take one preconditioned gradient step on a classifier, from acc-classifier's statistics.

    The trainers converge in fewer passes, but hold all the data in memory.

        dtk update-classifier exp/caug0 0.stats exp/caug1
    """
    check_positive(step_size=step_size)
    check_not_negative(l2=l2)
    check_kinds(parameters, "--parameters")
    start = read_any_classifier(classifier_folder)
    check_output(folder, augmented=isinstance(start, Augmented))
    sums = read_stats(stats, start.fingerprint)
    with naming(stats):
        if not (sums.totals.get("frames") and sums.totals.get("utterances")):
            raise DtkError("there are no frames to train on")
        if isinstance(start, Augmented):
            write_augmented(folder, augmented_step(start, sums, parameters, l2, step_size))
        elif isinstance(start.model, Hmm):
            model = gradient_update(start.model, sums, Ebw(tau=l2, update_flags=parameters), step_size)
            write_classifier(folder, replace(start, model=model))
        elif isinstance(start.model, LogLinear):
            write_classifier(folder, replace(start, model=gradient_step(start.model, sums, l2, step_size)))
        else:
            raise DtkError(f"{classifier_folder}: a combination of models cannot be trained")
    write_json(Path(folder, MODEL_SETTINGS), model_settings(classifier_folder).to_json())
