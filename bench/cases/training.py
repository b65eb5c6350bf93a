"""Whole steps, against Kaldi's programs in the schedules of its recipes."""

from bench.case import Case
from bench.cases.words import KALDI, LANG
from bench.inputs import DENOMINATOR_BEAMS

_SEARCH = "--beam=13 --max-active=7000 --lattice-beam=6 --acoustic-scale=0.083333"
_EVALUATE = f"dtk evaluate {_SEARCH} --lm-weights=7,8,9,10,11,12,13,14,15,16,17"
_KALDIS_MMI = (
    f"--criterion=mmi --denominator=words {DENOMINATOR_BEAMS} --silence-weight=1 --num-iters=4 "
    "--E=2 --tau=400 --variance-tau=400 --update-flags=mvw"
)


def _train(data: str) -> str:
    return f"""dtk train-mono --num-gauss=1000 {data} {LANG} $out/mono
        dtk train-tri --num-leaves=$leaves --num-gauss=$gaussians {data} $out/mono $out/tri"""


def _percent(folder: str) -> str:
    return f"$(python -c 'import json, sys; print(json.load(sys.stdin)[\"percent\"])' <{folder}/score.json)"


def _errors(peer: str) -> str:
    return f"printf 'WER %.2f%%, against %.2f%%' {_percent('$ours/test')} {peer}"


_KALDI_TRAIN = f"""{KALDI} mono $out/train $out/mono 1000
    {KALDI} tri $out/train $out/mono $out/tri $leaves $gaussians"""

CASES = (
    Case(
        "flat start to triphones",
        _train("train"),
        f"{KALDI} split_data train $out/train; {_KALDI_TRAIN}",
        f"""dtk import-kaldi {LANG} $peer/tri $peer/imported
            {_EVALUATE} $ours/tri given/lm.arpa.gz few $ours/test
            {_EVALUATE} $peer/imported given/lm.arpa.gz few $peer/test
            {_errors(_percent("$peer/test"))}""",
    ),
    Case(
        "fMLLR decoding",
        f"{_EVALUATE} --fmllr-tau=0 sat given/lm.arpa.gz few $out/test",
        f"{KALDI} split_data few $out/few; {KALDI} decode_fmllr $out/few sat $out",
        _errors("$(cat $peer/wer)"),
    ),
    Case(
        "audio to MMI model to WER",
        f"""for part in train few; do
                mkdir $out/$part; cp $part/{{wav.scp,text,utt2spk,spk2utt}} $out/$part
                dtk make-features $out/$part
            done
            {_train("$out/train")}
            dtk train-disc {_KALDIS_MMI} $out/train $out/tri $out/mmi
            {_EVALUATE} $out/mmi given/lm.arpa.gz $out/few $out/test""",
        f"""for part in train few; do {KALDI} split_data $part $out/$part audio; done
            {_KALDI_TRAIN}
            {KALDI} mmi $out/train $out/tri $out/mmi
            {KALDI} decode $out/few $out/mmi $out""",
        _errors("$(cat $peer/wer)"),
        cores=2,
    ),
)
