"""Support vector machines on score spaces, by scikit-learn."""

from typing import Any

import numpy as np

from dtk.core.arrays import Array
from dtk.core.batch import Batch
from dtk.core.errors import DtkError
from dtk.kernels.augmented import BIAS, LEAD, Augmented
from dtk.kernels.conditional import Augmentation, Examples
from dtk.kernels.shortlist import Map
from dtk.kernels.tangent import Tangent
from dtk.models.classifier import Classifier
from dtk.models.hmm import Hmm

_UNPENALISED = 10.0  # The solver penalises every weight alike, so larger features are penalised less.


def svm_module() -> Any:
    try:
        from sklearn import svm
    except ImportError:
        raise DtkError("the SVM needs scikit-learn: pip install 'dtk[learn]'") from None
    return svm


def train_large_margin(
    base: Classifier[Hmm], batch: Batch, labels: Array, space: Augmentation = Augmentation(), apply: Map = map
) -> Augmented:
    """For each class, a linear SVM tells its sequences from the others that have it on their shortlists.

    Its features are the class's lead over its best rival and its derivatives. One class's are made at a time.
    """
    from scipy.sparse import diags_array, hstack, vstack

    if not space.l2:
        raise DtkError("the SVM needs --l2 above 0")
    svm, examples = svm_module(), Examples(base, batch, labels, space, apply)
    tangent, form, shortlists = Tangent.of(base.model), examples.form, examples.shortlists
    classes, right, norms, leads = (
        np.concatenate(list(column)).ravel()
        for column in (
            (each.classes for each in shortlists),
            examples.right,
            (np.broadcast_to(form.norms(each), each.classes.shape) for each in shortlists),
            (form.zeroth_order(each)[..., LEAD] for each in shortlists),
        )
    )
    lead_scale = _UNPENALISED / max(float(np.abs(leads).mean()), 1e-6)
    class_weights, alpha = np.zeros((len(base.classes), 3)), np.zeros(len(tangent))
    class_weights[:, LEAD] = lead_scale / _UNPENALISED  # for a class without examples on both sides
    for label in range(len(base.classes)):
        own, chosen = classes == label, tangent.of_class(label) & tangent.of_kinds(space.parameters)
        if len(np.unique(right[own])) < 2:
            continue
        units = examples.scale * tangent.parameters["unit"][chosen]
        counts = vstack(
            [each.occupancies.selected(each.classes.ravel() == label).counts() for each in shortlists]
        )
        derivatives = diags_array(norms[own]) @ (counts @ (diags_array(units) @ tangent.jacobian[chosen]).T)
        features = hstack((lead_scale * leads[own, None], derivatives), "csr")
        features.indices, features.indptr = (
            each.astype(np.int32) for each in (features.indices, features.indptr)
        )
        machine = svm.LinearSVC(C=1 / space.l2, dual=False, tol=1e-3, intercept_scaling=_UNPENALISED)
        weights = machine.fit(features, right[own]).coef_[0]
        class_weights[label, [BIAS, LEAD]] = machine.intercept_[0], weights[0] * lead_scale
        alpha[chosen] = weights[1:] * units
    return Augmented(base, tangent, form, class_weights, alpha)
