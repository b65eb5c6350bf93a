from pathlib import Path
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.errors import DtkError
from dtk.families.registry import FamilyName
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import Transitions
from dtk.hmm.tree import Tree, write_tree
from dtk.io.codecs import FEATURES
from dtk.io.tables import read_table
from dtk.models.files import write_model
from dtk.models.flat_start import family_for, flat_start, with_quiet_silence
from dtk.stages.feature_settings import record_features
from dtk.stages.utterances import Job, each_utterance

_ENOUGH_FRAMES = 200_000


def init_mono(
    lang: Path,
    feats_rspec: str,
    folder: Path,
    *,
    family: Annotated[FamilyName, "The distribution that states emit from."] = "diag",
    num_symbols: Annotated[int | None, "For multinomial: symbols are below this (default: as seen)."] = None,
    quiet_silence: Annotated[bool, "Start silence from the frames whose first feature is low."] = False,
) -> None:
    """Write a monophone tree and a flat-start model, as FOLDER/tree and FOLDER/0.mdl.

    Every pdf is one distribution, fitted to the first 200,000 frames.

        dtk init-mono data/lang scp:data/train/feats.scp exp/mono
    """
    language, folder = Lang.read(lang), Path(folder)
    tree = Tree.monophone(language.topology, language.phone_sets)
    sample = _first_utterances(feats_rspec)
    chosen = family_for(family, list(sample.values()), num_symbols)
    usable = [sample[key] for key, _ in each_utterance(lambda _, x: chosen.check(x), sample.items(), Job())]
    model = flat_start(Transitions.from_tree(language.topology, tree), chosen, usable)
    if quiet_silence:
        model = with_quiet_silence(model, language.silence_phones, usable)
    folder.mkdir(parents=True, exist_ok=True)
    record_features(feats_rspec, folder)
    write_tree(folder / "tree", tree)
    write_model(folder / "0.mdl", model)


def _first_utterances(rspecifier: str) -> dict[str, Array]:
    sample, frames = {}, 0
    # Reading on to the end lets a pipe finish, and report its failure.
    for key, feats in read_table(rspecifier, FEATURES):
        if len(feats) and frames < _ENOUGH_FRAMES:
            sample[key] = feats
            frames += len(feats)
    if not sample:
        raise DtkError(f"{rspecifier}: there are no frames")
    return sample
