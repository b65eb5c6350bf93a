"""Makes the benchmark's inputs that no dtk command makes."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import soundfile

from dtk.families.full import FullGaussian
from dtk.families.mixtures import Mixtures
from dtk.io.codecs import FEATURES
from dtk.io.data import DataFolder
from dtk.io.tables import read_table
from dtk.io.text import read_keyed, write_keyed
from dtk.models.files import read_model, write_model
from dtk.update.mix_up import mixed_up, target_sizes

PATH = click.Path(path_type=Path)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("source", type=PATH)
@click.argument("count", type=int)
@click.argument("out", type=PATH)
def speakers(source: Path, count: int, out: Path) -> None:
    """About COUNT utterances, of whole speakers spread over the corpus, as 16-bit WAV files."""
    data = DataFolder.read(source)
    groups = list(data.spk2utt.values())
    wanted = min(len(groups), max(2, round(len(groups) * count / len(data.utt2spk))))
    keys = sorted(key for i in range(wanted) for key in groups[i * len(groups) // wanted][: (count + 1) // 2])
    (out / "wav").mkdir(parents=True)
    wav = {key: f"{out}/wav/{key}.wav" for key in keys}
    for key in keys:
        soundfile.write(wav[key], *soundfile.read(data.wav[key], dtype="int16"))
    DataFolder({key: data.utt2spk[key] for key in keys}, wav, {key: data.text[key] for key in keys}).write(
        out
    )


@main.command()
@click.argument("source", type=PATH)
@click.argument("out", type=PATH)
def recordings(source: Path, out: Path) -> None:
    """A data folder as a folder of recordings and transcripts for each speaker."""
    data = DataFolder.read(source)
    for key, speaker in data.utt2spk.items():
        (out / speaker).mkdir(parents=True, exist_ok=True)
        (out / speaker / f"{key}.wav").hardlink_to(data.wav[key])
        (out / speaker / f"{key}.txt").write_text(data.text[key])


@main.command()
@click.argument("rspecifier")
@click.argument("out", type=PATH)
def sheets(rspecifier: str, out: Path) -> None:
    """Features as a CSV file for each utterance."""
    out.mkdir()
    for key, feats in read_table(rspecifier, FEATURES):
        np.savetxt(out / f"{key}.csv", feats, "%.5g", ",")


@main.command()
@click.argument("times", type=int)
@click.argument("out", type=PATH)
@click.argument("source", type=PATH)
@click.argument("scripts", type=PATH, nargs=-1)
def repeat(times: int, out: Path, source: Path, scripts: tuple[Path, ...]) -> None:
    """A data folder and some script files, repeated under new keys and speakers."""
    out.mkdir()
    for path in (*(source / name for name in ("wav.scp", "feats.scp", "text", "utt2spk")), *scripts):
        table = read_keyed(path)
        copies = {
            f"r{copy}-{key}": f"r{copy}-{value}" if path.name == "utt2spk" else value
            for copy in range(times)
            for key, value in table.items()
        }
        write_keyed(out / path.name, copies)


@main.command()
@click.argument("model")
@click.argument("out")
def full_covariance(model: str, out: str) -> None:
    """Each pdf's first Gaussian, in the full-covariance family."""
    hmm = read_model(model)
    means, variances = (each[hmm.mixtures.offsets[:-1]] for each in hmm.gaussians())
    family, spreads = FullGaussian(hmm.dim), np.sqrt(variances * hmm.dim)
    axes = np.vstack((np.eye(hmm.dim), -np.eye(hmm.dim)))
    moments = [family.statistics(mean + axes * spread).mean(axis=0) for mean, spread in zip(means, spreads)]
    mixtures = Mixtures.single(family, family.from_mean_parameters(np.array(moments, float)))
    write_model(out, replace(hmm, mixtures=mixtures))


@main.command()
@click.argument("total", type=int)
@click.argument("model")
@click.argument("out")
def grow(total: int, model: str, out: str) -> None:
    """The model split into TOTAL components, however few frames there are to support them."""
    hmm = read_model(model)
    sizes = target_sizes(hmm.mixtures.sizes, np.full(hmm.mixtures.num_pdfs, total), total, 1, 1)
    write_model(out, replace(hmm, mixtures=mixed_up(hmm.mixtures, sizes, 0.2)))


if __name__ == "__main__":
    main()
