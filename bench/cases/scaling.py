"""Ten times the training set, and a model of 300,000 Gaussians."""

from bench.case import Case, on_two_threads
from bench.cases.words import CHECK, LANG, MODEL

_ALIGNED = f"{MODEL} scp:@/train.scp scp:@/ali.scp"
_LINES = (  # @ is the data's folder
    "compute-mfcc scp:@/wav.scp ark:$out/mfcc",
    "prepare-feats --utt2spk=@/utt2spk scp:@/feats.scp ark:$out/feats",
    f"compile-train-graphs {LANG} given/tree {MODEL} @/text ark:$out/graphs",
    f"align {MODEL} scp:@/graphs.scp scp:@/train.scp ark:$out/ali",
    f"acc-ml {MODEL} scp:@/graphs.scp scp:@/train.scp $out/stats",
    f"acc-ali {_ALIGNED} $out/stats",
    f"acc-tree --lang={LANG} {_ALIGNED} $out/stats",
    f"est-fmllr --utt2spk=@/utt2spk {_ALIGNED} ark:$out/transforms",
    f"latgen --shard=1/10 {MODEL} given/den.HCLG.fst scp:@/train.scp ark:$out/lattices",
    f"acc-disc {_ALIGNED} scp:@/lat.scp $out/stats",
    f"acc-lattice-free --shard=1/10 {_ALIGNED} phones.fst $out/stats",
    f"score-lattices --lm-weights=10,12 {LANG} scp:@/lat.scp @/text $out/score",
)
_HUGE = (
    "acc-ml huge.mdl scp:graphs.scp scp:some.scp $out/stats",
    "acc-disc huge.mdl scp:some.scp scp:ali.scp scp:lat.scp $out/stats",
    "sum-stats $out/stats $(dirname huge.stats)/huge.[12].part",
    "update-ml --min-gaussian-occupancy=0 huge.mdl huge.stats $out/mdl",
    "update-ebw huge.mdl huge.stats $out/mdl",
)
_ON_TEN = f"dtk acc-disc {_ALIGNED} scp:@/lat.scp $out/stats".replace("@", "x10")
CASES = (
    *(
        Case(
            f"{line.split()[0]}, ten times",
            *(f"dtk {line.replace('@', folder)}" for folder in ("x10", "x1")),
            check=f"{CHECK} growth",
            versus="once",
        )
        for line in _LINES
    ),
    *(
        on_two_threads(f"dtk {line.replace('@', 'x10')}", ", ten times")
        for line in _LINES
        if line.startswith(("align", "acc-ml", "acc-ali", "acc-disc", "acc-lattice-free"))
    ),
    Case(  # What the machine allows, with no interpreter's lock in the way.
        "acc-disc, two processes, ten times",
        f"{_ON_TEN}1 --shard=1/2 & {_ON_TEN}2 --shard=2/2; wait $!",
        _ON_TEN,
        f"dtk sum-stats $ours/stats $ours/stats[12] && {CHECK} sums stats",
        versus="one thread",
        cores=2,
        rounds=5,
    ),
    *(Case(f"{line.split()[0]}, 300,000 Gaussians", f"dtk {line}") for line in _HUGE),
)
