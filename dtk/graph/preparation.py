"""From a pronouncing dictionary to everything in a lang folder."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from dtk.core.checks import check_range
from dtk.core.errors import DtkError
from dtk.graph.dictionary import Entry, Odds, without_stress
from dtk.graph.lexicon import Lexicon, Pronunciation, disambiguation_numbers
from dtk.hmm.lang import BACKOFF, POSITIONS, SENTENCE_MARKS, Lang, Root
from dtk.hmm.topology import MAX_STATES, Topology, left_to_right, silence_hmm
from dtk.io.symbols import Symbols


@dataclass(frozen=True)
class LangSettings:
    position_dependent_phones: Annotated[bool, "Mark each phone's place in its word: _B, _I, _E or _S."] = (
        True
    )
    strip_stress: Annotated[bool, "Drop stress digits (AH0) and IPA stress marks from the phones."] = False
    sil_prob: Annotated[float, "The probability of a pause between words; 0 allows none."] = 0.5
    silence_phone: Annotated[str, "The phone of a pause."] = "SIL"
    noise_phones: Annotated[str, "Phones to model like silence if the lexicon has them."] = "SPN,NSN,sil,spn"
    oov: Annotated[str, "The word that stands for words missing from the lexicon; empty for none."] = "<UNK>"
    oov_phone: Annotated[str, "Its phone, if the lexicon lacks it; by default the silence phone."] = ""
    num_sil_states: Annotated[int, "States in the HMM of silence or a noise."] = 5
    num_nonsil_states: Annotated[int, "States in the HMM of any other phone."] = 3

    def __post_init__(self) -> None:
        if not 0 <= self.sil_prob < 1:
            raise DtkError("--sil-prob must be at least 0 and below 1")
        check_range(
            1, MAX_STATES, num_sil_states=self.num_sil_states, num_nonsil_states=self.num_nonsil_states
        )
        for name in (self.silence_phone, *filter(None, (self.oov, self.oov_phone))):
            if name.split() != [name] or name.startswith("#") or name in ("<eps>", *SENTENCE_MARKS):
                raise DtkError(f"{name!r} cannot be the name of a phone or of the unknown word")


def build_lang(entries: Iterable[Entry], settings: LangSettings = LangSettings()) -> tuple[Lang, Lexicon]:
    """Symbols are numbered as Kaldi's prepare_lang.sh numbers them for sorted lists of phones."""
    entries = without_stress(entries) if settings.strip_stress else list(entries)
    if settings.oov and all(entry.word != settings.oov for entry in entries):
        entries.append(Entry(settings.oov, (settings.oov_phone or settings.silence_phone,)))
    used = {phone for entry in entries for phone in entry.phones}
    noises = used & {settings.oov_phone, *settings.noise_phones.replace(",", " ").split()}
    silences = [settings.silence_phone, *sorted(noises - {settings.silence_phone})]
    speech = sorted(used - set(silences))
    if not speech:
        raise DtkError("the lexicon has no phones other than silence")

    positional = settings.position_dependent_phones
    suffixes = list(POSITIONS) if positional else [""]
    silence_suffixes = ["", *POSITIONS] if positional else [""]
    variants = [[phone + suffix for suffix in silence_suffixes] for phone in silences]
    variants += [[phone + suffix for suffix in suffixes] for phone in speech]
    phone_names = ["<eps>", *(name for names in variants for name in names)]
    phone_ids = {name: number for number, name in enumerate(phone_names)}
    if len(phone_ids) < len(phone_names):
        raise DtkError("the name of a silence phone is that of another phone with a position suffix")
    sets = [[phone_ids[name] for name in names] for names in variants]
    silence_sets, speech_sets = sets[: len(silences)], sets[len(silences) :]

    vocabulary = sorted({entry.word for entry in entries})
    words = Symbols(["<eps>", *vocabulary, BACKOFF, *SENTENCE_MARKS])
    pronunciations: dict[Pronunciation, Odds] = {}
    for entry in entries:
        names = with_positions(entry.phones) if positional else entry.phones
        key = words.ids[entry.word], tuple(phone_ids[name] for name in names)
        if key not in pronunciations or entry.odds.probability > pronunciations[key].probability:
            pronunciations[key] = entry.odds
    # Besides the words' own symbols, #0 is the grammar's back-off and the last one follows a pause.
    disambig = [f"#{number}" for number in range(max(disambiguation_numbers(list(pronunciations))) + 2)]

    silence_phones = [phone for phones in silence_sets for phone in phones]
    hmms = dict.fromkeys(range(1, len(phone_names)), left_to_right(settings.num_nonsil_states))
    hmms |= dict.fromkeys(silence_phones, silence_hmm(settings.num_sil_states))
    places = [list(place) for group in (speech_sets, silence_sets) for place in zip(*group)]
    boundaries = {phone: "nonword" for phone, *_ in silence_sets}
    boundaries |= {phone: place for phones in sets for phone, place in zip(phones[-4:], POSITIONS.values())}
    lang = Lang(
        words,
        Symbols(phone_names + disambig),
        Topology(hmms),
        silence_phones=silence_phones,
        context_independent=silence_phones,
        optional_silence=phone_ids[settings.silence_phone],
        unknown_word=words.ids.get(settings.oov, 0),
        disambig=list(range(len(phone_names), len(phone_names) + len(disambig))),
        word_boundaries=dict(sorted(boundaries.items())) if positional else {},
        phone_sets=sets,
        roots=[Root(True, True, phones) for phones in sets],
        extra_questions=places if positional else [],
    )
    return lang, Lexicon(pronunciations, settings.sil_prob)


def with_positions(phones: tuple[str, ...]) -> tuple[str, ...]:
    if len(phones) == 1:
        return (phones[0] + "_S",)
    return (phones[0] + "_B", *(phone + "_I" for phone in phones[1:-1]), phones[-1] + "_E")
