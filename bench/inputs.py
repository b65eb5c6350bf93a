"""The corpora, and the files that cases read. A file is made, once, when a line first names it."""

import os
import re
import shutil
from typing import NamedTuple

from bench.measure import Shell


class Corpus(NamedTuple):
    """Lines see these as variables."""

    corpus: str
    few: int  # test utterances, as many as Kaldi can search in a minute or two
    some: int  # likewise of training utterances, with the denominator graph
    leaves: int  # the size of a triphone system
    gaussians: int


REAL = Corpus("an4", 130, 948, 300, 2000), Corpus("speechocean762", 100, 300, 1400, 12000)
SYNTHETIC = Corpus("synthetic", 100, 500, 150, 1500)
DENOMINATOR_BEAMS = "--beam=13 --lattice-beam=7 --max-active=5000 --acoustic-scale=0.1"

_FROM_SHARED = {
    "source": 'python "$root/egs/$corpus/prepare.py" "$shared/corpora/$corpus" source',
    "given": 'ln -s "$shared/kaldi/$corpus" given',
}
_FROM_NOTHING = {
    "source": "dtk synthesise-corpus source",
    "given": f"""dtk prepare-lang source/lexicon.txt first/lang
        dtk train-mono train first/lang first/mono
        dtk train-tri --num-leaves=$leaves --num-gauss=$gaussians train first/mono given
        dtk train-lm --order=2 --lang=given/lang train/text given/lm.arpa.gz
        dtk train-lm --order=1 --lang=given/lang train/text first/den.arpa
        dtk compile-lm given/lang given/lm.arpa.gz given/lang/G.fst
        dtk compile-lm given/lang first/den.arpa first/G.fst
        dtk make-graph given/lang given/lang/G.fst given/tree given/final.mdl given/HCLG.fst
        dtk make-graph given/lang first/G.fst given/tree given/final.mdl given/den.HCLG.fst
        dtk compile-train-graphs given/lang given/tree given/final.mdl train/text ark:first/graphs
        dtk align given/final.mdl ark:first/graphs scp:train.scp ark:given/ali.gz
        dtk latgen {DENOMINATOR_BEAMS} given/final.mdl given/den.HCLG.fst scp:train.scp \
            ark:given/den.lat.gz""",
}


def _data(name: str, part: str, count: str) -> dict[str, str]:
    """A data folder of WAV files and their MFCCs, and the features that the given model takes."""
    return {
        name: f"python -m bench.data speakers source/{part} {count} {name}; dtk make-features {name}",
        f"{name}.scp": f"dtk prepare-feats --utt2spk={name}/utt2spk scp:{name}/feats.scp "
        f"ark,scp:{name}.ark,{name}.scp",
    }


def _of_training_set(name: str, kind: str, table: str) -> dict[str, str]:
    return {
        f"{name}.scp": f"""dtk copy-table --kind={kind} ark:{table} ark,scp:{name}.all,{name}.list
            LC_ALL=C join -o 1.1,1.2 <(LC_ALL=C sort {name}.list) train/utt2spk >{name}.part
            dtk copy-table --kind={kind} scp:{name}.part ark,scp:{name}.ark,{name}.scp""",
        f"{name}.ark": f"test -e {name}.scp",
    }


_SIZE = "--num-leaves=$leaves --num-gauss=$gaussians"
_RECIPES = {
    **_data("train", "train", "$limit"),
    **_data("some", "train", "$some"),
    **_data("few", "test", "$few"),
    **_of_training_set("ali", "ints", "given/ali.gz"),
    **_of_training_set("lat", "lattice", "given/den.lat.gz"),
    "text.int": 'bash "$root/bench/kaldi.sh" word_ids train >text.int',
    "graphs.scp": """if [[ $kaldi ]]; then
            compile-train-graphs --read-disambig-syms=given/lang/phones/disambig.int given/tree \
                given/final.mdl given/lang/L.fst ark:text.int ark,scp:graphs.ark,graphs.scp
        else
            dtk compile-train-graphs given/lang given/tree given/final.mdl train/text \
                ark,scp:graphs.ark,graphs.scp
        fi""",
    "graphs.ark": "test -e graphs.scp",
    "tri": "dtk import-kaldi given/lang given tri",
    "mono": "dtk train-mono some given/lang mono",
    "sat": f"dtk train-sat {_SIZE} train tri sat",
    "recogniser": "dtk make-recogniser tri given/lm.arpa.gz recogniser",
    "recordings": "python -m bench.data recordings some recordings",
    "sheets": "python -m bench.data sheets scp:few.scp sheets",
    "phones.fst": "dtk make-phone-graph given/lang given/tree given/final.mdl ark:ali.ark phones.fst",
    "state.lat": f"dtk latgen {DENOMINATOR_BEAMS} --determinize-lattice=false given/final.mdl "
    "given/den.HCLG.fst scp:some.scp ark:state.lat",
    "hyp.txt": "awk '{ if (NR % 3 == 0) NF--; print }' train/text >hyp.txt",
    "ml.stats": "dtk acc-ali given/final.mdl scp:train.scp ark:ali.ark ml.stats",
    "mmi.stats": "dtk acc-disc given/final.mdl scp:train.scp ark:ali.ark ark:lat.ark mmi.stats",
    "post.ark": "dtk ali-to-post ark:ali.ark ark:post.ark",
    "spliced.ark": "dtk prepare-feats --utt2spk=train/utt2spk --delta-order=0 --left-context=3 "
    "--right-context=3 scp:train/feats.scp ark:spliced.ark",
    "hcrf.mdl": "dtk init-hcrf given/final.mdl hcrf.mdl",
    "memm.mdl": "dtk init-memm given/final.mdl ark:ali.ark memm.mdl",
    "full.mdl": "python -m bench.data full-covariance given/final.mdl full.mdl",
    "labels.txt": "awk '{ print $1, NR % 4 }' some/utt2spk >labels.txt",
    "classes": "dtk train-classifier --criterion=ml --num-components=4 scp:some.scp labels.txt classes",
    "vectors.ark": "dtk compute-score-space classes scp:some.scp ark:vectors.ark",
    "huge.mdl": "python -m bench.data grow 300000 given/final.mdl huge.mdl",
    "huge.stats": """for part in 1 2; do
            dtk acc-disc --shard=$part/2 huge.mdl scp:some.scp scp:ali.scp scp:lat.scp huge.$part.part
        done
        dtk sum-stats huge.stats huge.1.part huge.2.part""",
    "x1": "python -m bench.data repeat 1 x1 train train.scp ali.scp lat.scp graphs.scp",
    "x10": "python -m bench.data repeat 10 x10 train train.scp ali.scp lat.scp graphs.scp",
}


class Inputs:
    def __init__(self, shell: Shell, real: bool) -> None:
        self._shell, self._recipes = shell, _RECIPES | (_FROM_SHARED if real else _FROM_NOTHING)

    def provide(self, line: str, making: frozenset[str] = frozenset()) -> None:
        """Make the inputs that start a path in the line."""
        for name in re.findall(r"(?<![\w./$-])[\w.]+(?![\w-])", line):
            done = self._shell.folder / "made" / name
            if name in self._recipes and name not in making and not done.exists():
                self.provide(self._recipes[name], making | {name})
                if os.path.isdir(partial := self._shell.folder / name):
                    shutil.rmtree(partial)
                self._shell.run(self._recipes[name], done.with_name(f"{name}.log"))
                done.touch()
