"""Trains one model by MMI with each optimiser, and draws the objective against the iteration."""

import argparse
import logging
from pathlib import Path
from typing import get_args

from dtk.criteria.settings import CriterionSettings
from dtk.inspection.charts import Curve, line_chart
from dtk.io.files import write_text
from dtk.io.tsv import read_tsv
from dtk.steps.cluster import Cluster
from dtk.steps.competitors import Competitors
from dtk.steps.disc_training import Discrimination
from dtk.steps.systems.train_disc import train_disc
from dtk.update.ascent import Ascent, Optimiser
from dtk.update.ebw import Ebw

# With no smoothing, all four raise the very objective that is drawn.
UNSMOOTHED = Ebw(tau=0, weight_tau=0, update_flags="mv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parent", type=Path, help="the model folder to start from")
    parser.add_argument("folder", type=Path, help="gets a model folder for each, and optimisers.svg")
    parser.add_argument("--num-iters", type=int, default=8)
    parser.add_argument("--cmd", choices=("local", "slurm"), default="local")
    parser.add_argument("--nj", type=int, default=0)
    parser.add_argument("--slurm-config", type=Path)
    given = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    cluster, curves = Cluster(given.cmd, given.nj, given.slurm_config), []
    print("optimiser    passes  objective")
    for optimiser in get_args(Optimiser):
        ascent, folder = Ascent(optimiser, given.num_iters, ebw=UNSMOOTHED), given.folder / optimiser
        settings = Discrimination(
            CriterionSettings(criterion="mmi"), Competitors("phones"), ascent, perturb=False
        )
        train_disc(given.data, given.parent, folder, settings=settings, cluster=cluster)
        rows = read_tsv(folder / "iterations.tsv", numbers=("iteration", "objective", "backoffs"))
        passes = sum(1 + row["backoffs"] for row in rows)
        print(f"{optimiser:11}  {passes:6.0f}  {rows[-1]['objective']:9.4f}")
        curves.append(Curve(optimiser, [(row["iteration"], row["objective"]) for row in rows]))
    chart = line_chart(curves, "iteration", "MMI objective per frame", 640, 360)
    write_text(given.folder / "optimisers.svg", chart + "\n")


if __name__ == "__main__":
    main()
