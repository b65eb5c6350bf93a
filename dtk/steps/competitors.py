"""What the reference competes with in discriminative training, and the statistics of that contest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from dtk.core.errors import DtkError
from dtk.criteria.settings import CriterionSettings
from dtk.graph.hclg import TransitionScales
from dtk.graph.ngram_training import NgramSettings
from dtk.infer.search import Beams
from dtk.io.text import read_keyed
from dtk.models.recogniser import Decoding
from dtk.stages.decoding.latgen import latgen
from dtk.stages.discriminative.acc_disc import acc_disc
from dtk.stages.discriminative.acc_lattice_free import acc_lattice_free
from dtk.stages.graphs.make_phone_graph import make_phone_graph
from dtk.stages.graphs.train_lm import train_lm
from dtk.steps.recognition import decoding_graph
from dtk.steps.system import System
from dtk.steps.workbench import Aligned, Workbench

Denominator = Literal["auto", "phones", "words", "both"]
Accumulate = Callable[[str, Path], Path]  # from a name for the statistics, and a model
Value = TypeVar("Value")
PHONE_ORDER = 2
# With fewer words, each is heard often enough for its own confusions to be learnt.
_SMALL_VOCABULARY = 500


@dataclass(frozen=True)
class Competitors:
    denominator: Annotated[
        Denominator,
        "Every phone sequence, word lattices, or phones and words in turn on samples of the data; auto is "
        f"both if the other options allow, or else phones for over {_SMALL_VOCABULARY} different words.",
    ] = "auto"
    lm_order: Annotated[
        int | None, "Order of their n-gram; by default 2 for phones, 1 for many words and 0 for few."
    ] = None
    lm_prune: Annotated[float, "For words: prune the n-gram by this relative loss of perplexity."] = 0.0
    beam: Annotated[float | None, "For words: the search's beam; by default 16, or 10 for both."] = None
    max_active: Annotated[
        int | None, "For words: the most tokens a frame; by default 3000, or 700 for both."
    ] = None
    min_active: Annotated[int, "For words: the fewest tokens a frame."] = Beams.min_active
    lattice_beam: Annotated[
        float | None,
        "For words: keep paths within this of the best; by default 7, or 11 in lattices of few words.",
    ] = None
    regenerate_every: Annotated[
        int, "For words: make new lattices after this many iterations; 0 for never."
    ] = 0

    def __post_init__(self) -> None:
        if self.regenerate_every < 0:
            raise DtkError("--regenerate-every cannot be negative")
        _ = self.beams

    @property
    def beams(self) -> Beams:
        beam, max_active = (10.0, 700) if self.denominator == "both" else (16.0, 3000)
        return Beams(_given(self.beam, beam), _given(self.max_active, max_active), self.min_active)

    def chosen(self, few_words: bool, auto: Denominator = "words") -> "Competitors":
        """With the choices that were left open made."""
        kind = auto if self.denominator == "auto" else self.denominator
        return replace(
            self,
            denominator=kind,
            lm_order=_given(self.lm_order, PHONE_ORDER if kind == "phones" else 0 if few_words else 1),
            lattice_beam=_given(self.lattice_beam, 11.0 if few_words and kind != "both" else 7.0),
        )


def has_few_words(text: Path) -> bool:
    return len({word for line in read_keyed(text).values() for word in line.split()}) <= _SMALL_VOCABULARY


def _given(value: Value | None, default: Value) -> Value:
    return default if value is None else value


# The default for models that L-BFGS trains, which needs one objective throughout.
FIXED_LATTICES = Competitors("words", lm_order=1, beam=13.0, max_active=5000, lattice_beam=7.0)


def accumulator(
    bench: Workbench,
    system: System,
    start: Aligned,
    criterion: CriterionSettings,
    competitors: Competitors,
    moves_transitions: bool,
    number: int = 0,
) -> Accumulate:
    """Make the chosen competitors with the system's model, and return what gathers statistics on them."""
    references = start.references(criterion)
    options: dict[str, Any] = {"settings": criterion, "lang": system.lang}
    stage: Callable[..., None]
    rivals: Path | str
    if competitors.denominator == "phones":
        if moves_transitions:
            raise DtkError("transitions can be trained only with --denominator=words")
        stage, rivals = acc_lattice_free, phone_graph(bench, system, start, competitors.lm_order)
        if criterion.numerator == "graph":
            options["align_model"] = str(system.model)
    elif competitors.denominator == "words":
        graph, scale = word_graph(bench.lasting, system, competitors), criterion.acoustic_scale
        search = system.model, graph, start.feats, competitors, scale
        stage, rivals = acc_disc, word_lattices(bench.lasting, f"den{number}-lat", *search)
        if moves_transitions or criterion.numerator == "graph":
            options["lattice_model"] = str(system.model)
    else:
        raise DtkError("this needs one objective throughout: --denominator=phones or words")
    inputs = start.feats, references, rivals
    return lambda name, model: bench.run.stats(name, stage, model, *inputs, **options)


def phone_graph(bench: Workbench, system: System, start: Aligned, order: int | None) -> Path:
    # With durations scaled down as in decoding, the sum would favour runs of short phones to silence.
    inputs, scales = (system.lang, system.tree, system.model, start.ali), TransitionScales(1.0, 1.0)
    return bench.run.file(bench.name("phones.fst"), make_phone_graph, *inputs, order=order, scales=scales)


def word_graph(bench: Workbench, system: System, competitors: Competitors) -> Path:
    """The graph of a weak language model of the training text."""
    weak, text = NgramSettings(competitors.lm_order or 0, prune=competitors.lm_prune), bench.file("text")
    arpa = bench.run.file(bench.name("words.arpa"), train_lm, text, settings=weak, lang=system.lang)
    return decoding_graph(bench, system, arpa, bench.name("words.fst"))


def word_lattices(
    bench: Workbench, name: str, model: Path, graph: Path, feats: str, competitors: Competitors, scale: float
) -> str:
    search = {"decoding": Decoding(competitors.beams, scale), "lattice_beam": competitors.lattice_beam}
    return bench.run.table(bench.name(name), latgen, model, graph, feats, **search)
