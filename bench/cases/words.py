"""Pieces that the cases' lines share."""

MODEL, LANG = "given/final.mdl", "given/lang"
CHECK = "python -m bench.checks"
KALDI = 'bash "$root/bench/kaldi.sh"'
ALIGNED = f"{MODEL} scp:train.scp ark:ali.ark"
