"""Discriminative training over files: make the competitors, then accumulate, sum and update."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

from dtk.core.errors import DtkError
from dtk.core.stats import Stats
from dtk.criteria.on_graphs import CRITERIA
from dtk.criteria.settings import CriterionSettings
from dtk.graph.hclg import TransitionScales
from dtk.graph.ngram_training import NgramSettings
from dtk.infer.search import Beams
from dtk.io.stats import read_stats
from dtk.io.text import read_keyed
from dtk.models.files import read_hmm, write_model
from dtk.models.hmm import Hmm
from dtk.models.recogniser import Decoding
from dtk.stages.decoding.latgen import latgen
from dtk.stages.discriminative.acc_disc import acc_disc
from dtk.stages.discriminative.acc_lattice_free import acc_lattice_free
from dtk.stages.graphs.make_phone_graph import make_phone_graph
from dtk.stages.graphs.train_lm import train_lm
from dtk.steps.recognition import decoding_graph
from dtk.steps.system import System
from dtk.steps.workbench import Aligned, Workbench
from dtk.update.ascent import Ascent, ascend
from dtk.update.ebw import Ebw

# With fewer words, each is heard often enough for its own confusions to be learnt.
_SMALL_VOCABULARY = 500


@dataclass(frozen=True)
class Competitors:
    denominator: Annotated[
        Literal["auto", "phones", "words"],
        "Every phone sequence, or word lattices; auto is phones if the criterion allows and the text has "
        f"over {_SMALL_VOCABULARY} different words.",
    ] = "auto"
    lm_order: Annotated[
        int | None, "Order of their n-gram; by default 2 for phones, 1 for many words and 0 for few."
    ] = None
    lm_prune: Annotated[float, "For words: prune the n-gram by this relative loss of perplexity."] = 0.0
    beams: Beams = Beams(max_active=5000)
    lattice_beam: Annotated[
        float | None, "For words: keep the paths within this of the best; by default 7, or 11 for few words."
    ] = None
    regenerate_every: Annotated[
        int, "For words: make new lattices after this many iterations; 0 for never."
    ] = 0

    def __post_init__(self) -> None:
        if self.regenerate_every < 0:
            raise DtkError("--regenerate-every cannot be negative")

    def chosen(self, text: Path, needs_lattices: bool) -> "Competitors":
        """With the choices that were left open made for these transcripts."""
        few = len({word for line in read_keyed(text).values() for word in line.split()}) <= _SMALL_VOCABULARY
        phones = self.denominator == "phones" or (self.denominator == "auto" and not (few or needs_lattices))
        return replace(
            self,
            denominator="phones" if phones else "words",
            lm_order=(2 if phones else 0 if few else 1) if self.lm_order is None else self.lm_order,
            lattice_beam=(11.0 if few else 7.0) if self.lattice_beam is None else self.lattice_beam,
        )


@dataclass(frozen=True)
class Discrimination:
    objective: CriterionSettings = CriterionSettings(
        "bmmi", acoustic_scale=0.08, boost=0.2, silence_weight=0.5
    )
    competitors: Competitors = Competitors(beams=Beams(beam=16.0, max_active=3000))
    ascent: Ascent = Ascent(num_iters=4, ebw=Ebw(E=1.5, tau=50.0, variance_tau=600.0, update_flags="mv"))
    perturb: Annotated[
        bool | None,
        "Train on speed-perturbed copies of the audio too; by default, with the phones denominator.",
    ] = None

    def chosen(self, text: Path) -> "Discrimination":
        """With the choices that were left open made for these transcripts."""
        criterion = self.objective
        asked = criterion.n_best or criterion.drop_frames or self.competitors.regenerate_every
        needs_lattices = (
            criterion.criterion not in CRITERIA or "t" in self.ascent.ebw.update_flags or bool(asked)
        )
        competitors = self.competitors.chosen(text, needs_lattices)
        perturb = competitors.denominator == "phones" if self.perturb is None else self.perturb
        return replace(self, competitors=competitors, perturb=perturb)


def iterations(
    bench: Workbench, system: System, start: Aligned, settings: Discrimination
) -> Iterator[dict[str, Any]]:
    """Write 0.mdl, the parent's, and then each better model, and yield a row of figures for each."""
    settings = settings.chosen(bench.file("text"))
    run, tries, ascent = bench.run, count(), settings.ascent
    smoothing = {"model": "none", "ml": "ml", "mmi": "mmi"}[ascent.ebw.smooth_to]
    settings = replace(settings, objective=replace(settings.objective, priors=smoothing))  # type: ignore[arg-type]
    span = settings.competitors.denominator == "words" and settings.competitors.regenerate_every
    moves_transitions = "t" in ascent.ebw.update_flags
    model, done = read_hmm(system.model), 0
    while True:
        accumulate = accumulator(
            bench, system, start, settings.objective, settings.competitors, moves_transitions, done
        )
        paths: dict[str, Path] = {}

        def evaluate(tried: Hmm, accumulate: Any = accumulate, paths: Any = paths) -> Stats:
            name = bench.name(f"try{next(tries)}")
            paths[tried.fingerprint] = path = run.write(f"{name}.mdl", lambda path: write_model(path, tried))
            return read_stats(accumulate(f"{name}.stats", path), tried.fingerprint)

        steps = min(span or ascent.num_iters, ascent.num_iters - done)
        for step in ascend(model, evaluate, replace(ascent, num_iters=steps)):
            if step.number or not done:
                path = run.copy(f"{done + step.number}.mdl", paths[step.model.fingerprint])
                system = replace(system, model=path)
                yield {
                    "iteration": done + step.number,
                    "objective": step.objective,
                    "backoffs": step.backoffs,
                }
        model, done = step.model, done + step.number
        if step.number < steps or done == ascent.num_iters:
            return


def accumulator(
    bench: Workbench,
    system: System,
    start: Aligned,
    criterion: CriterionSettings,
    competitors: Competitors,
    moves_transitions: bool,
    number: int = 0,
) -> Callable[[str, Path], Path]:
    """Make the competitors with the system's model, and return what gathers a model's statistics on them."""
    run, competitors = bench.run, competitors.chosen(bench.file("text"), needs_lattices=True)
    references = start.graphs if criterion.numerator == "graph" else start.ali
    options: dict[str, Any] = {"settings": criterion, "lang": system.lang}
    stage: Callable[..., None]
    rivals: Path | str
    if competitors.denominator == "phones":
        if moves_transitions:
            raise DtkError("transitions can be trained only with --denominator=words")
        # With durations scaled down as in decoding, the sum would favour runs of short phones to silence.
        inputs, scales = (system.lang, system.tree, system.model, start.ali), TransitionScales(1.0, 1.0)
        rivals = run.file(
            bench.name("den.fst"), make_phone_graph, *inputs, order=competitors.lm_order, scales=scales
        )
        stage = acc_lattice_free
        if criterion.numerator == "graph":
            options["align_model"] = str(system.model)
    else:
        rivals = word_lattices(bench, system, start, competitors, criterion.acoustic_scale, number)
        stage = acc_disc
        if moves_transitions or criterion.numerator == "graph":
            options["lattice_model"] = str(system.model)
    return lambda name, model: run.stats(name, stage, model, start.feats, references, rivals, **options)


def word_lattices(
    bench: Workbench,
    system: System,
    start: Aligned,
    competitors: Competitors,
    acoustic_scale: float,
    number: int = 0,
) -> str:
    """Decode the training data with a weak language model of its own text."""
    run, competitors = bench.run, competitors.chosen(bench.file("text"), needs_lattices=True)
    weak = NgramSettings(competitors.lm_order or 0, prune=competitors.lm_prune)
    arpa = run.file(bench.name("den.arpa"), train_lm, bench.file("text"), settings=weak, lang=system.lang)
    graph = decoding_graph(bench, system, arpa, bench.name(f"den{number}.fst"))
    search = {
        "decoding": Decoding(competitors.beams, acoustic_scale),
        "lattice_beam": competitors.lattice_beam,
    }
    return run.table(bench.name(f"den{number}-lat"), latgen, system.model, graph, start.feats, **search)
