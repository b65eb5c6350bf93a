"""Facts of acoustic models and their parts. A new kind of model registers with `_emissions`."""

from functools import singledispatch

from dtk.hmm.topology import Topology
from dtk.hmm.tree import Tree
from dtk.inspection.facts import Facts, sizes, span
from dtk.models.combination import Combination
from dtk.models.hcrf import Hcrf
from dtk.models.hmm import Hmm
from dtk.models.loglinear import LogLinear
from dtk.models.memm import Memm
from dtk.models.model import Model


def model_facts(model: Model) -> Facts:
    transitions = model.transitions
    return _emissions(model) | {
        "feature dimension": model.dim,
        "phones": len(transitions.topology.phones),
        "pdfs": transitions.num_pdfs,
        "transition ids": transitions.num_ids,
        "fingerprint": model.fingerprint,
    }


def tree_facts(tree: Tree) -> Facts:
    context = f"{tree.centre} before and {tree.width - tree.centre - 1} after"
    return {"kind": "decision tree", "phones of context": context, "pdfs": tree.num_pdfs}


def topology_facts(topology: Topology) -> Facts:
    classes = list(map(topology.num_pdf_classes, topology.phones))
    return {"kind": "HMM topology", "phones": len(classes), "pdf classes of a phone": span(classes)}


@singledispatch
def _emissions(model: object) -> Facts:
    return {"kind": f"{type(model).__name__} model"}


@_emissions.register
def _hmm(model: Hmm) -> Facts:
    mixtures = model.mixtures
    return {"kind": "HMM", "family": mixtures.family.name, "components": sizes(mixtures.sizes)}


@_emissions.register
def _hcrf(model: Hcrf) -> Facts:
    return _log_linear(model) | {"kind": "hidden conditional random field (HCRF)"}


@_emissions.register
def _memm(model: Memm) -> Facts:
    return _log_linear(model) | {"kind": "maximum entropy Markov model (MEMM)"}


@_emissions.register
def _combination(model: Combination) -> Facts:
    parts = {"first": _emissions(model.first), "second": _emissions(model.second)}
    return {"kind": "combination of two models", "weight": model.weight, **parts}


def _log_linear(model: LogLinear) -> Facts:
    return _hmm(model.hmm) | {"emission weights": model.shifts.size, "LM weight": model.lm_weight}
