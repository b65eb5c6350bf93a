"""The stages in which a recipe spends its time."""

from dataclasses import replace

from bench.case import Case, on_two_threads
from bench.cases.words import ALIGNED, CHECK, MODEL
from bench.inputs import DENOMINATOR_BEAMS

_WITHOUT_AVX512 = (
    "NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx,+avx2,+fma,+bmi,+bmi2,+f16c,+lzcnt,+movbe,+popcnt "
    "OPENBLAS_CORETYPE=Haswell NPY_DISABLE_CPU_FEATURES=X86_V4,AVX512F,AVX512_SKX,AVX512_ICL,AVX512_SPR"
)
_BEAMS = "--beam=13 --max-active=7000 --acoustic-scale=0.083333 --allow-partial=true"
_FORCING = "--beam=10 --retry-beam=40 --acoustic-scale=0.1 --transition-scale=1 --self-loop-scale=0.1"


def _alike(name: str, program: str, arguments: str, check: str = "") -> Case:
    """A command that takes the same arguments as Kaldi's program."""
    command = name.partition(",")[0]
    return Case(name, f"dtk {command} {arguments}", f"{program} {arguments}", check and f"{CHECK} {check}")


_MFCC = "--use-energy=false scp:train/wav.scp ark:$out/mfcc"
_LATGEN = _alike(
    "latgen, test graph",
    "gmm-latgen-faster",
    f"{_BEAMS} --lattice-beam=6 {MODEL} given/HCLG.fst scp:few.scp ark:$out/lattices",
    "lattices lattices",
)
_ALIGN = _alike(
    "align",
    "gmm-align-compiled",
    f"{_FORCING} {MODEL} ark:graphs.ark scp:train.scp ark:$out/ali",
    "frames ali",
)
_MMI = Case(
    "acc-disc",
    f"dtk acc-disc --criterion=mmi --priors=none {ALIGNED} ark:lat.ark $out/stats",
    f"""gmm-rescore-lattice {MODEL} ark:lat.ark scp:train.scp ark:- |
        lattice-to-post --acoustic-scale=0.1 ark:- ark:- |
        sum-post --merge=true --scale1=-1 ark:- 'ark,s,cs:ali-to-post ark:ali.ark ark:- |' ark:- |
        gmm-acc-stats2 {MODEL} scp:train.scp ark,s,cs:- $out/num $out/den""",
    f"""dtk update-ebw --E=2 --tau=400 --smooth-to=model --update-flags=mv {MODEL} $ours/stats $ours/mdl
        gmm-est-gaussians-ebw --tau=400 {MODEL} $peer/num $peer/den $peer/mdl
        {CHECK} steps {MODEL} $ours/mdl $peer/mdl""",
)
_STAGES = (
    _alike("compute-mfcc", "compute-mfcc-feats", _MFCC),
    _alike("compute-mfcc, no dither", "compute-mfcc-feats", f"--dither=0 {_MFCC}", "matrices mfcc"),
    replace(_ALIGN, rounds=5),  # Without AVX-512 it has the least room, so one run cannot settle it.
    _MMI,
    replace(_MMI, name="acc-disc, with ML statistics", ours=_MMI.ours.replace("=none", "=ml")),
    _alike(
        "decode",
        "gmm-decode-faster",
        f"{_BEAMS} {MODEL} given/HCLG.fst scp:few.scp ark:$out/words",
        "sequences words",
    ),
    _LATGEN,
    _alike(
        "latgen, denominator graph",
        "gmm-latgen-faster",
        f"{DENOMINATOR_BEAMS} --allow-partial=true {MODEL} given/den.HCLG.fst scp:some.scp ark:$out/lattices",
        "lattices lattices",
    ),
    Case("scorer", f"python -m bench.arithmetic {MODEL} scp:few.scp >$out/rate", check="cat $ours/rate"),
)
_ONE_UTTERANCE = "'scp:head -1 few.scp|'"
_START_UP = (
    Case("start-up, --help", "dtk --help"),
    Case("start-up, no kernel", f"dtk copy-feats {_ONE_UTTERANCE} ark:$out/feats"),
    Case(
        "start-up, kernels", f"dtk decode --beam=4 {MODEL} given/den.HCLG.fst {_ONE_UTTERANCE} ark:$out/words"
    ),
)


_THREADED = (
    _LATGEN.ours,
    _ALIGN.ours,
    _MMI.ours,
    f"dtk acc-ml {MODEL} ark:graphs.ark scp:train.scp $out/stats",
    f"dtk acc-lattice-free {MODEL} scp:some.scp ark:ali.ark phones.fst $out/stats",
)
CASES = (
    *_STAGES,
    *_START_UP,
    *map(on_two_threads, _THREADED),
    *(replace(each, name=f"{each.name}, Haswell", ours=f"{_WITHOUT_AVX512} {each.ours}") for each in _STAGES),
)
