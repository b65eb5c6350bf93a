"""The recipes' data preparation, and their download from a server on loopback."""

import io
import os
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from dtk.graph.arpa import read_arpa
from dtk.io.data import DataFolder

EGS = Path(__file__).parents[2] / "egs"
AN4 = {
    "etc/an4_train.transcription": "<s> A GO </s> (an1-fash-b)\r\n",
    "etc/an4_test.transcription": "GO (an2-mxyz-b)\n",
    "etc/an4.dic": "A  AH\nA(2)  EY\nGO  G OW\n",
    "etc/an4.lm": "Prose.\n\\data\\\nngram 1=2\n\\1-grams:\n-0.3 GO\n-0.3 </s>\n\\end\\\n",
    "wav/train/fash/an1-fash-b.wav": "",
    "wav/train/fash/an1-fash-b.mp3": "",
    "wav/test/mxyz/an2-mxyz-b.flac": "",
}
SPEECHOCEAN = {
    "train/text": "011\tA GO\n",
    "train/utt2spk": "011 01\n",
    "WAVE/SPEAKER01/011.WAV": "",
    "test/text": "021\tGO\n",
    "test/utt2spk": "021 02\n",
    "WAVE/SPEAKER02/021.opus": "",
    "resource/lexicon.txt": "A\tAH0\nA\tAH1\nA\tEY0\nGO\tG OW1\n",
}


def archive_of(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"corpus-commit/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


@pytest.fixture(scope="module")
def server():
    pages = {
        "/an4": archive_of(AN4),
        "/speechocean762": archive_of(SPEECHOCEAN),
        "/cut": archive_of(AN4),
        "/portal": b"<html>Sign in</html>",
        "/escape": archive_of({"../../outside": "text"}),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in pages:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(pages[self.path])))
            self.end_headers()
            self.wfile.write(pages[self.path][: 100 if self.path == "/cut" else None])

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def prepare(recipe, *words):
    command = [sys.executable, EGS / recipe / "prepare.py", *words]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"no_proxy": "127.0.0.1"})


@pytest.mark.parametrize(
    ("recipe", "key", "speaker", "audio"),
    [
        ("an4", "fash-an1-fash-b", "fash", "wav/train/fash/an1-fash-b.wav"),
        ("speechocean762", "011", "01", "WAVE/SPEAKER01/011.WAV"),
    ],
)
def test_a_corpus_is_downloaded_once_and_prepared(tmp_path, server, recipe, key, speaker, audio):
    corpus, out = tmp_path / "my downloads/corpus", tmp_path / "out"
    for page in (recipe, "missing"):
        result = prepare(recipe, "--download", f"--url={server}/{page}", corpus, out)
        assert result.returncode == 0, result.stderr
    assert DataFolder.read(out / "train") == DataFolder(
        {key: speaker}, {key: str(corpus / audio)}, {key: "A GO"}
    )
    assert list(DataFolder.read(out / "test").text.values()) == ["GO"]
    assert (out / "lexicon.txt").read_text() == "A AH\nA EY\nGO G OW\n"
    assert recipe != "an4" or read_arpa(out / "lm.arpa").words == ["GO"]
    (corpus / audio).parent.rename(tmp_path / "moved")
    assert "no audio file is named" in prepare(recipe, corpus, out).stderr


@pytest.mark.parametrize(
    ("page", "cause"), [("missing", "404"), ("cut", "cut short"), ("portal", "gzip"), ("escape", "outside")]
)
def test_a_failed_download_leaves_nothing(tmp_path, server, page, cause):
    result = prepare("an4", "--download", f"--url={server}/{page}", tmp_path / "corpus", tmp_path / "out")
    assert result.returncode == 1 and cause in result.stderr and len(result.stderr.splitlines()) == 2
    assert not any(tmp_path.iterdir())


def test_the_demo_says_that_it_is_synthetic(tmp_path):
    assert "synthetic" in prepare("demo", "--speakers=1", tmp_path / "corpus", tmp_path / "out").stderr
    assert list(DataFolder.read(tmp_path / "out/train").spk2utt) == ["train000"]


@pytest.mark.parametrize(("recipe", "utterances"), [("an4", 948), ("speechocean762", 2500)])
def test_the_real_corpora_give_kaldis_lexicon(tmp_path, shared, recipe, utterances):
    assert prepare(recipe, shared / "corpora" / recipe, tmp_path).returncode == 0
    assert len(DataFolder.read(tmp_path / "train").wav) == utterances
    lines = (shared / "kaldi" / recipe / "lang/phones/align_lexicon.txt").read_text().splitlines()
    theirs = {" ".join(field.split("_")[0] for field in line.split()[1:]) for line in lines if line[0] != "<"}
    assert set((tmp_path / "lexicon.txt").read_text().splitlines()) == theirs
