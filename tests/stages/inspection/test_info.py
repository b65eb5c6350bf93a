import gzip
import re

import numpy as np
import pytest
import soundfile

from dtk.core.errors import DtkError
from dtk.core.graph import Graph
from dtk.core.lattice import Lattice
from dtk.core.shard import Shard
from dtk.core.stats import Counts, Stats
from dtk.core.weights import Weights
from dtk.families.mixtures import Mixtures
from dtk.families.poisson import Poisson
from dtk.hmm.tree import Tree, write_tree
from dtk.io import codecs
from dtk.io.data import DataFolder
from dtk.io.fst import GRAPH, write_graph
from dtk.io.lattices import LATTICE
from dtk.io.stats import Sums, write_stats, write_sums
from dtk.io.stream import write_matrix
from dtk.io.tables import write_table
from dtk.io.textgrid import Interval, write_textgrid
from dtk.models.classifier import Classifier, write_classifier
from dtk.models.combination import Combination
from dtk.models.files import write_model
from dtk.models.hcrf import Hcrf
from dtk.models.hmm import Hmm
from dtk.models.memm import Memm
from dtk.stages.inspection.info import info
from tests.lattice.tiny_system import LANG, TOPOLOGY, TRANSITIONS
from tests.update.toy import gaussian_hmm

HMM = gaussian_hmm(TRANSITIONS, np.arange(30.0).reshape(10, 3), np.ones((10, 3)))
FST = Graph.from_arcs([0, 0, 1], [1, 1, 2], [0, 4, 5], [1, 2, 0], [0.5, 1, 0], [np.inf, np.inf, 0])
IDS = np.array([3, 1, 4, 4])
TABLES = {
    "matrices": (codecs.FEATURES, np.arange(6.0).reshape(3, 2), "rows 6 (3 each)"),
    "vectors": (codecs.VECTOR, np.array([-1.5, 2]), "values -1.5 to 2"),
    "integer vectors": (codecs.INTS, IDS, "length 8 (4 each)"),
    "posteriors": (codecs.POSTERIOR, Weights.from_alignment(IDS), "frames 8 (4 each)"),
    "graphs": (GRAPH, FST, "arcs 6 (3 each)"),
    "lattices": (LATTICE, Lattice.from_alignment(IDS), "frames 8 (4 each)"),
}


@pytest.fixture
def told(capsys):
    def run(path):
        info(path)
        return re.sub(" +", " ", capsys.readouterr().out)

    return run


@pytest.mark.parametrize("form", ["b", "t"])
@pytest.mark.parametrize("kind", TABLES)
def test_tables(told, tmp_path, kind, form):
    codec, value, fact = TABLES[kind]
    ark, scp = tmp_path / "table", tmp_path / "table.scp"
    write_table(f"ark,scp,{form}:{ark},{scp}", codec, [("a", value), ("é", value)])
    (zipped := tmp_path / "table.gz").write_bytes(gzip.compress(ark.read_bytes()))
    for path, name in (ark, "archive"), (zipped, "archive"), (scp, "script file"):
        text = told(path)
        assert f"kind {name} of {kind}" in text and fact in text and "entries 2 (a, é)" in text


def test_compressed_empty_and_broken_matrices(told, tmp_path):
    entries = {"a": np.ones((20, 3)), "b": np.zeros((0, 0)), "c": np.full((1, 3), np.nan)}
    write_table(f"ark:{tmp_path / 'x'}", codecs.compressed_features(), entries.items())
    text = told(tmp_path / "x")
    assert "rows 21 (0 to 20 each)\ncolumns 3" in text and "with NaN or infinity 1 (c)" in text


@pytest.mark.parametrize("binary", [True, False])
def test_models(told, tmp_path, binary):
    hcrf = Hcrf.from_hmm(HMM)
    models = {
        "kind HMM\nfamily diag\ncomponents 10 (1 each)": HMM,
        "family poisson": Hmm(TRANSITIONS, Mixtures.single(Poisson(3), np.ones((10, 3)))),
        "(HCRF)": hcrf,
        "(MEMM)": Memm.from_hmm(HMM, np.ones(TRANSITIONS.num_ids + 1)),
        "weight 0.25\nfirst\n kind HMM": Combination(HMM, hcrf, 0.25),
    }
    for fact, model in models.items():
        write_model(tmp_path / "m", model, binary)
        text = told(tmp_path / "m")
        assert fact in text and "feature dimension 3\nphones 5\npdfs 10\ntransition ids 20" in text


@pytest.fixture
def samples(tmp_path):
    """A file of each other kind, by a fact about it."""
    write_model(tmp_path / "final.mdl", HMM)
    write_tree(tmp_path / "tree", Tree.monophone(TOPOLOGY))
    write_graph(tmp_path / "graph", FST)
    write_matrix(tmp_path / "matrix", np.eye(2, 3))
    write_matrix(tmp_path / "text-matrix", np.eye(2, 4), binary=False)
    counts = {"ml": Counts(np.ones((10, 7)), np.ones(21))}
    write_stats(tmp_path / "stats", Stats("abc", counts, {"frames": 12345}), Shard(2, 3))
    soundfile.write(tmp_path / "sound", np.zeros((4000, 2)), 8000, format="FLAC")
    write_textgrid(tmp_path / "a.TextGrid", 2, {"words": [Interval(0.5, 1, "yes")]})
    texts = {
        "lm": "\ufeffprose\r\n\\data\\\r\nngram 1=2\r\n\r\n\\1-grams:\r\n-1 a\r\n-1 </s>\r\n\\end\\\r\n",
        "text": "u1 [noise] [2]\nu2 3\n",
        "vector": " [ 1 2 3 4 5 ]\n",
        "words": "<eps> 0\n\x1b[2J 1\n",
        "empty": "",
        "a.json": '{"a": {"b": [1, 2]}}',
        "a.tsv": "x\ty\n1\t2\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    facts = {
        "final.mdl": f"fingerprint {HMM.fingerprint}",
        "tree": "0 before and 0 after\npdfs 10",
        "graph": "states 3\nfinal states 1\narcs 3\narcs with no input 1",
        "matrix": "size 2 by 3",
        "text-matrix": "size 2 by 4",
        "stats": "shards 1 (2/3)\nframes 12,345",
        "sound": "seconds 0.5\nrate in Hz 8,000\nchannels 2",
        "a.TextGrid": "words 1 (yes)",
        "lm": "order 1\n1-grams",
        "text": "lines 2\nfields in a line 2 to 3",
        "vector": "kind vector\nsize 5",
        "words": "symbols 2 (<eps>, \ufffd[2J)",
        "empty": "kind empty file",
        "a.json": "b 2 (1, 2)",
        "a.tsv": "rows 1\ncolumns 2 (x, y)",
    }
    return {tmp_path / name: fact for name, fact in facts.items()}


def test_other_files(told, samples):
    for path, fact in samples.items():
        assert fact in told(path)


def test_a_file_that_only_starts_with_a_matrix(tmp_path):
    (tmp_path / "acc").write_text("[\n 1 2 ]\n<NUMPDFS> 3")
    with pytest.raises(DtkError, match="more data follow a matrix"):
        info(tmp_path / "acc")


def test_folders(told, tmp_path):
    (tmp_path / "exp/mono/lang").mkdir(parents=True)
    LANG.write(tmp_path / "exp/mono/lang")
    write_model(tmp_path / "exp/mono/final.mdl", HMM)
    (tmp_path / "exp/results.tsv").write_text("system\terrors\ttotal\nmono\t1\t8\n")
    write_classifier(tmp_path / "classifier", Classifier(HMM, tuple("abcde"), np.full(5, 0.2)))
    DataFolder({"u": "s", "v": "s"}, {"u": "u.wav", "v": "v.wav"}, {"u": "a b", "v": "a"}).write(
        tmp_path / "data"
    )
    assert "silence phones 1 (sil)" in told(tmp_path / "exp/mono/lang")
    assert "kind model folder\nfinal.mdl\n kind HMM" in told(tmp_path / "exp/mono")
    assert "mono 12.50% (1 in 8)" in told(tmp_path / "exp")
    assert "classes 5 (a, b, c, d, e)" in told(tmp_path / "classifier")
    assert "speakers 1 (s)\nrecordings 2\nwords 3 (1 to 2 each)\ndifferent words 2" in told(tmp_path / "data")
    assert "entries 3 (classifier, data, exp)" in told(tmp_path)
    write_classifier(tmp_path / "caug/base", Classifier(HMM, tuple("abcde"), np.full(5, 0.2)))
    write_sums(
        tmp_path / "caug/augmented.ark", Sums("augmented", HMM.fingerprint, {"alpha": np.ones((5, 2))})
    )
    assert "alpha 5 by 2\nbase\n kind classifier folder" in told(tmp_path / "caug")


def test_a_script_files_commands_are_not_run(told, tmp_path):
    (tmp_path / "wav.scp").write_text(f"a touch {tmp_path}/ran |\nb {tmp_path}/gone.wav\n")
    text = told(tmp_path / "wav.scp")
    assert "commands, not run 1" in text and "missing files 1" in text and not (tmp_path / "ran").exists()


def test_damage_gives_a_description_or_a_message(told, samples, tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for kind, (codec, value, _) in TABLES.items():
        for form in "bt":
            write_table(f"ark,{form}:{tmp_path / (kind + form)}", codec, [("a", value), ("b", value)])
    for path in sorted(tmp_path.iterdir()):
        whole = path.read_bytes()
        for _ in range(20 * bool(whole)):
            at = rng.integers(len(whole))
            path.write_bytes(whole[:at] + rng.bytes(1) + (whole[at + 1 :] if rng.random() < 0.6 else b""))
            try:
                assert told(path).startswith("kind ")
            except DtkError as error:
                assert path.name in str(error)
                refused += 1
    assert refused > 100


def test_command(dtk, samples, tmp_path):
    assert "decision tree" in dtk("info", tmp_path / "tree").stdout
    assert "name alone" in dtk("info", "scp:feats.scp", fails=True).stderr
    assert "No such file" in dtk("info", tmp_path / "gone", fails=True).stderr


def test_against_kaldi(told, kaldi, shared):
    model = shared / "kaldi/an4/final.mdl"
    ours = told(model).replace(",", "")
    theirs = dict(line.rsplit(" ", 1) for line in kaldi(f"gmm-info '{model}'").stdout.splitlines())
    names = {
        "phones": "phones",
        "pdfs": "pdfs",
        "transition ids": "transition-ids",
        "components": "gaussians",
    }
    for name, other in names.items():
        assert re.search(rf"^{name} {theirs[f'number of {other}']}\b", ours, re.MULTILINE)
