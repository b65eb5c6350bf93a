from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from dtk.steps.cluster import Cluster
from dtk.steps.disc_training import Discrimination, iterations
from dtk.steps.selection import Selection, train_and_select
from dtk.steps.system import OtherLang


def train_disc(
    data: Path,
    parent: Path,
    folder: Path,
    *,
    settings: Discrimination = Discrimination(),
    selection: Selection = Selection(),
    cache: Annotated[
        Path | None, "Keep the features, alignments and lattices here, for other runs from this parent."
    ] = None,
    lang: OtherLang = None,
    cluster: Cluster = Cluster(),
) -> None:
    """Train a model folder discriminatively, by any criterion and optimiser.

    Every iteration is kept as N.mdl and listed in iterations.tsv. With --held-out, final.mdl is the one with
    the fewest errors there, or the parent's if none beats it; otherwise it is the last.

        dtk train-disc --held-out=data/held data/fit exp/fit/tri exp/fit/tri_disc
        dtk train-disc --iteration-from=exp/fit/tri_disc data/train exp/tri exp/tri_disc
    """
    settings = settings.chosen(Path(data) / "text")
    ascent = replace(settings.ascent, num_iters=selection.num_iters(settings.ascent.num_iters))
    train = partial(iterations, settings=replace(settings, ascent=ascent))
    train_and_select(
        data,
        parent,
        folder,
        train,
        settings.objective.criterion,
        selection,
        lang,
        cluster,
        perturb=bool(settings.perturb),
        cache=cache,
    )
