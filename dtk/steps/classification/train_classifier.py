from functools import partial
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.models.classifier import read_classifier, write_classifier
from dtk.models.classifier_training import Discriminative, Generative, train_discriminatively, train_ml
from dtk.models.flat_start import family_for
from dtk.models.hmm import Hmm
from dtk.stages.feature_settings import check_features, record_features
from dtk.stages.utterances import Job
from dtk.steps.classification._examples import Examples
from dtk.steps.classification._folders import check_output
from dtk.steps.classification._retraining import MaxSkipped


def train_classifier(
    feats_rspec: str,
    labels: str,
    folder: Path,
    *,
    generative: Generative = Generative(),
    discriminative: Discriminative = Discriminative(),
    init: Annotated[Path | None, "Start from this classifier, in place of Baum-Welch training."] = None,
    max_skipped: MaxSkipped = 0.5,
) -> None:
    """Train one HMM for each class, by maximum likelihood and then MMI or MCE.

    LABELS has a key and its label on each line. FOLDER gets final.mdl and classes.json.

        dtk train-classifier --num-states=5 ark:train.ark train.labels exp/gestures
    """
    check_output(folder)
    examples, job = Examples.read(feats_rspec, labels), Job(max_skipped=max_skipped)
    if init:
        start = read_classifier(init)
        if not isinstance(start.model, Hmm):
            raise DtkError(f"{init}: the model is not an HMM with mixture emissions")
        check_features(init, feats_rspec)
        batch, indices = examples.joined(start.classes, start.check, job)
    else:
        sequences = [feats for feats in examples.feats.values() if len(feats)]
        family = family_for(generative.family, sequences, generative.num_symbols)
        batch, indices = examples.joined(examples.classes, partial(generative.check, family), job)
        start = train_ml(batch, indices, examples.classes, family, generative)
    write_classifier(folder, train_discriminatively(start, batch, indices, discriminative))
    record_features(feats_rspec, folder)
