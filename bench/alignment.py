"""Measures align-corpus and transcribe on real speech. docs/aligning.md has the commands and the results."""

import csv
import gzip
import random
import re
import resource
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
import soundfile

from dtk.corpus.words import words_in
from dtk.hmm.alignment import phone_segments
from dtk.hmm.lang import Lang
from dtk.hmm.transitions import read_transitions
from dtk.io.codecs import INTS
from dtk.io.tables import read_table

FOLDER = click.Path(path_type=Path, file_okay=False, resolve_path=True)
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TOLERANCE = 0.05
Joins = dict[str, list[tuple[int, float]]]  # by recording: the words before each join, and its time


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("usr", type=FOLDER)
@click.argument("work", type=FOLDER)
def prompts(usr: Path, work: Path) -> None:
    """Debian's asterisk prompts, installed under USR, with their transcripts as typed and no lexicon."""
    found = list(_prompts(usr))
    for name, audio, text in found:
        _add(work / "in" / name, audio, text)
    _dtk("align-corpus", "--nj=1", work / "in", work / "out")
    count = len(list((work / "out").rglob("*.TextGrid")))
    print(f"{count} of {len(found)} aligned ({count / len(found):.1%}), {len(_listed(work / 'out'))} listed")


@main.command()
@click.argument("fsdd", type=FOLDER)
@click.argument("work", type=FOLDER)
def spliced(fsdd: Path, work: Path) -> None:
    """Five of one speaker's trimmed digits end to end in each file, with no lexicon."""
    speakers, joins = defaultdict(list), {}
    for path in sorted(fsdd.rglob("*_*_*.*")):
        speakers[path.stem.split("_")[1]].append((path, DIGITS[int(path.stem[0])]))
    for speaker, parts in speakers.items():
        random.Random(speaker).shuffle(parts)
        for first in range(0, len(parts), 5):
            joins[f"{speaker}-{first}"] = _splice(
                work / "in" / speaker / str(first), parts[first : first + 5]
            )
    _dtk("align-corpus", "--nj=1", work / "in", work / "out")
    _report_joins(joins, work / "out")


@main.command()
@click.argument("usr", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.option("--minutes", default=30.0)
@click.option("--model", type=FOLDER, help="Align with this, and train nothing.")
def long(usr: Path, work: Path, minutes: float, model: Path | None) -> None:
    """The spoken prompts, shuffled and repeated, as one recording that is alone in its folder."""
    spoken = [(audio, text) for _, audio, text in _prompts(usr) if not re.search(r"[\[(<]", text)]
    parts = [part for seed in range(9) for part in random.Random(seed).sample(spoken, len(spoken))]
    ends = np.cumsum([soundfile.info(audio).duration for audio, _ in parts])
    joins = {"long": _splice(work / "in/long", parts[: np.searchsorted(ends, 60 * minutes) + 1])}
    _dtk("align-corpus", "--nj=1", *([f"--model={model}"] if model else []), work / "in", work / "out")
    _report_joins(joins, work / "out")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")


@main.command()
@click.argument("an4", type=FOLDER)
@click.argument("kaldi", type=FOLDER)
@click.argument("work", type=FOLDER)
def boundaries(an4: Path, kaldi: Path, work: Path) -> None:
    """AN4's training set with its lexicon, against the ali.gz, final.mdl and lang in KALDI."""
    for speaker, audio, text in _an4(an4, "train"):
        _add(work / "in" / speaker / audio.stem, audio, text)
    _dtk("align-corpus", "--nj=1", f"--lexicon={an4 / 'etc/an4.dic'}", work / "in", work / "out")
    ours, gaps = _word_times(work / "out"), []
    transitions, places = read_transitions(kaldi / "final.mdl"), Lang.read(kaldi / "lang").word_boundaries
    (work / "ali.ark").write_bytes(gzip.decompress((kaldi / "ali.gz").read_bytes()))
    for key, alignment in read_table(f"ark:{work / 'ali.ark'}", INTS):
        phones, starts, lengths = phone_segments(transitions, alignment)
        first, last = (np.isin([places[p] for p in phones], (end, "singleton")) for end in ("begin", "end"))
        if key in ours:
            gaps += abs(ours[key] - np.column_stack((starts[first], (starts + lengths)[last])) / 100).flat
    within = ", ".join(f"{np.mean(np.array(gaps) < ms / 1000 + 1e-6):.1%} within {ms} ms" for ms in (20, 50))
    print(f"{len(ours)} utterances, {len(gaps)} boundaries: mean {1000 * np.mean(gaps):.1f} ms, {within}")


@main.command()
@click.argument("an4", type=FOLDER)
@click.argument("model", type=FOLDER)
@click.argument("work", type=FOLDER)
def suspects(an4: Path, model: Path, work: Path) -> None:
    """AN4's test set, with every other transcript replaced by a different one."""
    utterances, wrong = list(_an4(an4, "test")), set()
    for number, (speaker, audio, text) in enumerate(utterances):
        if number % 2:
            text = random.Random(number).choice([other for *_, other in utterances if other != text])
            wrong.add(f"{speaker}-{audio.stem}")
        _add(work / "in" / speaker / audio.stem, audio, text)
    _dtk("align-corpus", "--nj=1", f"--model={model}", work / "in", work / "out")
    listed, right = _listed(work / "out"), len(utterances) - len(wrong)
    print(f"listed {len(listed & wrong)} of {len(wrong)} wrong, {len(listed - wrong)} of {right} right")


@main.command()
@click.argument("an4", type=FOLDER)
@click.argument("kaldi", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.option("--sclite", "program", default="/usr/lib/sctk/bin/sclite")
def sclite(an4: Path, kaldi: Path, work: Path, program: str) -> None:
    """Transcribe AN4's test set with the Kaldi system in KALDI, and score the CTM both ways."""
    _dtk("import-kaldi", kaldi / "lang", kaldi, work / "model")
    _dtk("make-recogniser", work / "model", kaldi / "lm.arpa.gz", work / "model")
    texts = {audio: text for _, audio, text in sorted(_an4(an4, "test"), key=lambda each: each[1].stem)}
    ctm, words = _dtk("transcribe", "--nj=1", "--format=ctm", work / "model", *texts), defaultdict(list)
    for line in ctm.splitlines():
        words[line.split()[0]].append(line.split()[4])
    (work / "hyp.ctm").write_text(ctm)
    (work / "hyp.txt").write_text("".join(f"{a.stem} {' '.join(words[a.stem])}\n" for a in texts))
    (work / "ref.txt").write_text("".join(f"{audio.stem} {text}\n" for audio, text in texts.items()))
    (work / "ref.stm").write_text("".join(f"{a.stem} 1 {a.stem} 0 999 {text}\n" for a, text in texts.items()))
    print(_dtk("score", work / "ref.txt", work / "hyp.txt").splitlines()[0])
    command = [program, "-r", "ref.stm", "stm", "-h", "hyp.ctm", "ctm", "-o", "rsum", "stdout"]
    table = subprocess.run(command, cwd=work, check=True, capture_output=True, text=True).stdout
    print(*(line.strip() for line in table.splitlines() if re.search(r"SPKR|\| Sum", line)), sep="\n")


def _dtk(*words: object) -> str:
    command = [sys.executable, "-m", "dtk", *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _prompts(usr: Path) -> Iterator[tuple[str, Path, str]]:
    listing = usr / "share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz"
    for line in gzip.decompress(listing.read_bytes()).decode().splitlines():
        name, _, text = line.partition(":")
        if (audio := usr / f"share/asterisk/sounds/en_US_f_Allison/{name}.wav").exists():
            yield name, audio, text


def _an4(corpus: Path, part: str) -> Iterator[tuple[str, Path, str]]:
    audio = {path.stem: path for path in (corpus / "wav").rglob("*.*")}
    for line in (corpus / f"etc/an4_{part}.transcription").read_text().splitlines():
        *words, name = (word.strip("()") for word in line.split() if word[0] != "<")
        yield name.split("-")[1], audio[name], " ".join(words)


def _add(stem: Path, audio: Path, text: str) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(audio, f"{stem}{audio.suffix}")
    Path(f"{stem}.txt").write_text(text)


def _splice(stem: Path, parts: Sequence[tuple[Path, str]]) -> list[tuple[int, float]]:
    sounds, rates = zip(*(soundfile.read(audio, dtype="int16") for audio, _ in parts))
    stem.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(f"{stem}.wav", np.concatenate(sounds), rates[0])
    Path(f"{stem}.txt").write_text("\n".join(text for _, text in parts))
    counts = np.cumsum([len(words_in(text)) for _, text in parts])
    return list(zip(counts, np.cumsum(list(map(len, sounds))) / rates[0]))[:-1]


def _word_times(out: Path) -> dict[str, np.ndarray]:
    times = defaultdict(list)
    for key, _, start, length, *_ in map(str.split, (out / "words.ctm").read_text().splitlines()):
        times[key].append((float(start), float(start) + float(length)))
    return {key: np.array(each) for key, each in times.items()}


def _report_joins(joins: Joins, out: Path) -> None:
    times = _word_times(out)
    hits = [
        key in times and times[key][before - 1, 1] - TOLERANCE <= time <= times[key][before, 0] + TOLERANCE
        for key, own in joins.items()
        for before, time in own
    ]
    print(f"{sum(hits)} of {len(hits)} joins ({np.mean(hits):.1%}) are between the right words, within 50 ms")


def _listed(out: Path) -> set[str]:
    with open(out / "problems.tsv") as file:
        return {row["utterance"] for row in csv.DictReader(file, delimiter="\t")}


if __name__ == "__main__":
    main()
