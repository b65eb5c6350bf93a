"""The maximum-likelihood loop that every system is grown by."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.stages.adaptation.acc_tree import acc_tree
from dtk.stages.adaptation.build_tree import build_tree
from dtk.stages.ml.acc_ali import acc_ali
from dtk.stages.ml.acc_ml import acc_ml
from dtk.stages.ml.convert_ali import convert_ali
from dtk.stages.ml.update_ml import update_ml
from dtk.steps.cluster import Cluster
from dtk.steps.experiment import Experiment
from dtk.steps.system import System
from dtk.steps.workbench import Aligned, Workbench, aligned
from dtk.update.ml import Ml

_GROWING_SHARE = 0.7  # of the iterations; the rest let the last Gaussians settle
_REALIGN_EVERY = 4
_BAUM_WELCH_ITERS = 2


@dataclass(frozen=True)
class Size:
    num_leaves: Annotated[int, "Most tied states; 0 chooses from the amount of data."] = 0
    num_gauss: Annotated[int, "Gaussians in all; 0 chooses from the amount of data."] = 0
    num_iters: Annotated[int, "Re-estimations of the model."] = 16

    def __post_init__(self) -> None:
        if min(self.num_leaves, self.num_gauss) < 0 or self.num_iters < 1:
            raise DtkError("--num-iters must be positive, and the model's size not negative")

    def chosen(self, feats: str) -> "Size":
        hours = count_frames(feats) / 360_000
        return Size(
            self.num_leaves or int(500 * hours**0.5) + 1,
            self.num_gauss or int(2800 * hours**0.75),
            self.num_iters,
        )


def count_frames(feats: str) -> int:
    return sum(len(matrix) for _, matrix in read_table(feats, FEATURES))


def is_baum_welch(number: int, num_iters: int) -> bool:
    """Whether this iteration sums over alignments. They count from 1, and the first never does."""
    return number > max(num_iters - _BAUM_WELCH_ITERS, 1)


@contextmanager
def from_parent(
    data: Path, system: System, folder: Path, size: Size, cluster: Cluster
) -> Iterator[tuple[Workbench, Aligned, Size]]:
    """Open the new system's folder, align the data with its parent, and choose its size."""
    with Experiment(folder, cluster) as run:
        bench = Workbench(run, data)
        start = aligned(bench, system)
        yield bench, start, size.chosen(start.plain)


class Trainer:
    """A system in training, with its features and alignments, which steps may change between passes."""

    def __init__(self, bench: Workbench, system: System, feats: str, ali: str) -> None:
        self.bench, self.system, self.feats, self.ali = bench, system, feats, ali
        self.graphs = bench.graphs("new-graphs", system)

    @classmethod
    def with_new_tree(
        cls, bench: Workbench, system: System, feats: str, ali: str, num_leaves: int
    ) -> "Trainer":
        """Tie triphone states by `feats`, given alignments from the system's present model."""
        run = bench.run
        stats = run.stats(bench.name("tree.stats"), acc_tree, system.model, feats, ali, lang=system.lang)
        folder = run.file(bench.name("tree"), build_tree, system.lang, stats, max_leaves=num_leaves)
        tied = replace(
            system, model=folder / "0.mdl", tree=folder / "tree", alignment_model=None, fmllr_model=None
        )
        ali = run.table(bench.name("new-ali"), convert_ali, system.model, tied.model, tied.tree, ali)
        return cls(bench, tied, feats, ali)

    def passes(self, num_iters: int, num_gauss: int, realign_every: int = _REALIGN_EVERY) -> Iterator[int]:
        """Yield each iteration's number just before it is run.

        Mixtures grow along alignments, which is quick; the last iterations are Baum-Welch.
        """
        run, name = self.bench.run, self.bench.name
        for number in range(1, num_iters + 1):
            summing = is_baum_welch(number, num_iters)
            if number > 1 and number % realign_every == 0 and not summing:
                self.ali = self.bench.align(f"ali{number}", self.model, self.graphs, self.feats)
            yield number
            stage = (
                (acc_ml, self.model, self.graphs, self.feats)
                if summing
                else (acc_ali, self.model, self.feats, self.ali)
            )
            stats = run.stats(name(f"{number}.stats"), *stage)
            grown = min(number / (_GROWING_SHARE * num_iters), 1)
            settings = Ml(mix_up=int(num_gauss * grown) if number < num_iters else 0, power=0.25)
            self.model = run.file(name(f"{number}.mdl"), update_ml, self.model, stats, settings=settings)

    def train(self, num_iters: int, num_gauss: int, realign_every: int = _REALIGN_EVERY) -> None:
        for _ in self.passes(num_iters, num_gauss, realign_every):
            pass

    @property
    def model(self) -> Path:
        return self.system.model

    @model.setter
    def model(self, path: Path) -> None:
        self.system = replace(self.system, model=path)

    def save(self) -> None:
        self.system.save(self.bench.run, self.bench.data, self.feats)
