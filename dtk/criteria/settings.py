"""The options that every criterion and both kinds of denominator share."""

from dataclasses import dataclass
from typing import Annotated, Literal

from dtk.core.checks import check_not_negative, check_positive

CriterionName = Literal["mmi", "bmmi", "mce", "sentence", "mwe", "mpe", "mpfe", "smbr"]


@dataclass(frozen=True)
class CriterionSettings:
    criterion: Annotated[CriterionName, "What to optimise."] = "mmi"
    acoustic_scale: Annotated[float, "Scale on the acoustic log-likelihoods."] = 0.1
    lm_scale: Annotated[float, "Scale on the graph costs; less than 1 weakens the language model."] = 1.0
    boost: Annotated[float, "For bmmi: log boost of a path for each frame with the wrong phone."] = 0.1
    slope: Annotated[float, "For mce: the slope of the sigmoid."] = 1.0
    n_best: Annotated[
        int, "Keep this many paths of each lattice (0: all); mwe and mpe then use exact edit distances."
    ] = 0
    numerator: Annotated[
        Literal["alignment", "graph"], "Whether the references are alignments or training graphs."
    ] = "alignment"
    cancel: Annotated[bool, "Cancel what numerator and denominator share at each frame."] = True
    silence_weight: Annotated[float, "Scale on the statistics of silence phones; needs --lang."] = 1.0
    drop_frames: Annotated[
        bool, "Where a lattice lacks the reference, ignore the frames at which it lacks the reference's pdf."
    ] = False
    priors: Annotated[
        Literal["none", "ml", "mmi"], "Statistics to gather for I-smoothing; mmi includes ml."
    ] = "ml"

    def __post_init__(self) -> None:
        check_positive(acoustic_scale=self.acoustic_scale, slope=self.slope)
        check_not_negative(lm_scale=self.lm_scale, boost=self.boost)
        check_not_negative(n_best=self.n_best, silence_weight=self.silence_weight)
