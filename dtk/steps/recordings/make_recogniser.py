from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from dtk.core.errors import DtkError
from dtk.feat.settings import MODEL_SETTINGS
from dtk.io.files import extended_name, write_json
from dtk.scoring.results import read_weights
from dtk.stages.graphs.compile_lm import compile_lm
from dtk.stages.graphs.make_graph import make_graph
from dtk.steps.acoustics import audio_options
from dtk.steps.recordings._copying import MODEL_FILES, check_copy, copy_present
from dtk.steps.system import SPEAKERS, OtherLang, System, copy_folder
from dtk.steps.transcriber import GRAPH, WEIGHTS


def make_recogniser(
    model_folder: Path,
    arpa: Path,
    folder: Path,
    *,
    weights_from: Annotated[Path | None, "Take both weights from this score.json of held-out speech."] = None,
    lm_weight: Annotated[float, "The inverse acoustic scale."] = 15.0,
    penalty: Annotated[float, "The cost of each word."] = 0.0,
    lang: OtherLang = None,
) -> None:
    """Join a model folder and a language model into a folder that transcribes, and can be moved anywhere.

    dtk make-recogniser --weights-from=exp/tri/held/score.json exp/tri lm.arpa recogniser
    """
    source, folder, system = Path(model_folder), Path(folder), System.read(model_folder, lang)
    audio_options(source)
    if weights_from:
        lm_weight, penalty = read_weights(weights_from)
    if not (0 < lm_weight < 1e6 and abs(penalty) < 1e6):
        raise DtkError("--lm-weight must be positive, and it and --penalty of ordinary size")
    check_copy(source, folder)
    with TemporaryDirectory() as scratch:
        grammar, graph = (extended_name(Path(scratch, name)) for name in ("G.fst", GRAPH))
        compile_lm(system.lang, extended_name(Path(arpa)), grammar)
        make_graph(system.lang, grammar, extended_name(system.tree), extended_name(system.model), graph)
        copy_present(Path(scratch), [GRAPH], folder)
    copy_folder(system.lang, folder / "lang")
    copy_present(source, (MODEL_SETTINGS, SPEAKERS, *MODEL_FILES), folder)
    write_json(folder / WEIGHTS, {"lm_weight": lm_weight, "penalty": penalty})
