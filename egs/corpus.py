"""What the recipes' prepare.py scripts share: the command line, the download and the data folders."""

import argparse
import http.client
import sys
import tarfile
import tempfile
import urllib.request
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from shutil import copyfileobj

from tqdm import tqdm

from dtk.core.errors import DtkError
from dtk.io.data import DataFolder
from dtk.io.files import extended_name, write_text

AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".opus", ".ogg", ".mp3")  # best first


def github_archive(repository: str, commit: str) -> str:
    return f"https://github.com/{repository}/archive/{commit}.tar.gz"


def main(prepare: Callable[[Path, Path], None], url: str) -> None:
    parser = argparse.ArgumentParser(description=prepare.__doc__)
    parser.add_argument("corpus", type=Path, help="the corpus, in its publisher's layout")
    parser.add_argument("out", type=Path, help="the folder to write")
    parser.add_argument("--download", action="store_true", help="fetch the corpus if its folder is missing")
    parser.add_argument("--url", default=url, help="the .tar.gz to fetch (default: %(default)s)")
    arguments = parser.parse_args()
    try:
        if arguments.download and not arguments.corpus.exists():
            download(arguments.url, arguments.corpus)
        if not arguments.corpus.is_dir():
            raise DtkError(f"{arguments.corpus}: no such folder")
        prepare(arguments.corpus.resolve(), arguments.out)
    except (DtkError, OSError) as error:
        sys.exit(f"{parser.prog}: error: {error}")


def download(url: str, folder: Path) -> None:
    """Unpack the archive's one top folder as `folder`, which appears whole or not at all."""
    print(f"Downloading {url}", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
        archive, draft = Path(scratch, "archive"), Path(scratch, "corpus")
        try:
            with urllib.request.urlopen(url, timeout=60) as response, open(archive, "wb") as file:
                with tqdm.wrapattr(response, "read", response.length, disable=None, leave=False) as source:
                    copyfileobj(source, file)
                if response.length:
                    raise EOFError("the download was cut short")
            _unpack(archive, draft)
        except (OSError, EOFError, http.client.HTTPException, tarfile.TarError, zlib.error) as error:
            cause = str(error).partition("\n")[0]
            raise DtkError(f"{url}: {cause}; try again, or give CORPUS= a copy of the corpus") from None
        draft.rename(folder)


def _unpack(archive: Path, folder: Path) -> None:
    """Plain files only, so that no link can lead outside the folder."""
    with tarfile.open(archive, "r:gz") as members:
        for member in members:
            if not member.isfile():
                continue
            parts = PurePosixPath(member.name).parts[1:]
            if not parts or ".." in parts:
                raise tarfile.TarError(f"{member.name!r} is outside the archive's top folder")
            path = folder.joinpath(*parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            with members.extractfile(member) as source, open(path, "wb") as file:
                copyfileobj(source, file)


class Recordings:
    """The audio files under a folder, by stem, whatever their format."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES)
        paths.sort(key=lambda path: AUDIO_SUFFIXES.index(path.suffix.lower()), reverse=True)
        self._paths = {path.stem: path for path in paths}

    def __getitem__(self, stem: str) -> Path:
        if stem not in self._paths:
            raise DtkError(f"{self._folder}: no audio file is named {stem}")
        return self._paths[stem]


def write_data(folder: Path, utterances: Iterable[tuple[str, str, Path, str]]) -> None:
    """Write a data folder from each utterance's key, speaker, audio file and transcript."""
    utt2spk, wav, text = {}, {}, {}
    for key, speaker, path, words in utterances:
        if key in text:
            raise DtkError(f"the corpus lists {key} twice")
        utt2spk[key], wav[key], text[key] = speaker, extended_name(path), words
    DataFolder(utt2spk, wav, text).write(folder)


def write_lexicon(path: Path, entries: Iterable[tuple[str, str]]) -> None:
    """Write each word and pronunciation once."""
    write_text(path, "".join(f"{word} {phones}\n" for word, phones in sorted(set(entries))))
