"""Every other command, and the Python interface."""

from bench.case import Case
from bench.cases.words import ALIGNED, CHECK, KALDI, LANG, MODEL

_UPDATE = f"update-ebw {MODEL} $out/stats $out/mdl"


def _case(line: str, peer: str = "", check: str = "") -> Case:
    """It is named after its commands, which `;` separates."""
    commands = [each.strip() for each in line.split(";")]
    name = " + ".join(each.split()[0] for each in commands)
    return Case(name, "; ".join(f"dtk {each}" for each in commands), peer, check and f"{CHECK} {check}")


def _alike(command: str, program: str, arguments: str, check: str = "") -> Case:
    return _case(f"{command} {arguments}", f"{program} {arguments}", check)


def _without_peer(line: str, remark: str = "", model: str = MODEL) -> Case:
    case = _case(line)
    baseline = _case(f"acc-disc {ALIGNED} ark:lat.ark $out/stats; {_UPDATE}")
    name = f"{case.name}, {remark}" if remark else case.name
    return Case(name, case.ours, baseline.ours, f"{CHECK} unit_cost {model}", "MMI iteration")


def _python(name: str, code: str) -> Case:
    return Case(name, f'python -c "import dtk, glob, pathlib; {code}"')


_SCALE, _LATTICES = "--acoustic-scale=0.1", "ark:lat.ark ark:$out/table"
_SILENCE = f"$(cat {LANG}/phones/silence.csl)"
_DATA = (
    _case("validate-data train"),
    _case("split-data train 4 $out/split"),
    _case("subset-data --count=10 --pick=shortest train $out/subset"),
    _case("hold-out train $out/fit $out/held; combine-data $out/fit $out/held $out/all"),
    _case("perturb-data some $out/data; make-features $out/data"),
    _case("synthesise-corpus --speakers=6 $out/corpus"),
    _case(f"copy-table --kind=lattice {_LATTICES}", f"lattice-copy {_LATTICES}"),
    _alike("compute-fbank", "compute-fbank-feats", "scp:train/wav.scp ark:$out/table"),
    _alike("copy-feats", "copy-feats", "--compress=true scp:train.scp ark:$out/table", "matrices table"),
    _case(
        "compute-cmvn-stats --utt2spk=train/utt2spk scp:train/feats.scp ark:$out/table",
        "compute-cmvn-stats --spk2utt=ark:train/spk2utt scp:train/feats.scp ark:$out/table",
    ),
    _case(
        "prepare-feats --utt2spk=train/utt2spk scp:train/feats.scp ark:$out/table",
        """compute-cmvn-stats --spk2utt=ark:train/spk2utt scp:train/feats.scp ark:$out/cmvn
            apply-cmvn --utt2spk=ark:train/utt2spk ark:$out/cmvn scp:train/feats.scp ark:- |
            add-deltas ark:- ark:$out/table""",
        "matrices table",
    ),
    _case("import-feats sheets ark:$out/table"),
    _case("train-codebook scp:train.scp $out/book; quantise-feats $out/book scp:train.scp ark:$out/table"),
)
_GRAPHS = (
    _case("prepare-lang source/lexicon.txt $out/lang"),
    _case("train-lm train/text $out/arpa; perplexity $out/arpa train/text"),
    _case(
        f"compile-lm {LANG} given/lm.arpa.gz $out/G.fst",
        f"gunzip -c given/lm.arpa.gz | arpa2fst --disambig-symbol=#0 --read-symbol-table={LANG}/words.txt - "
        "$out/G.fst",
    ),
    _case(
        f"make-graph {LANG} {LANG}/G.fst given/tree {MODEL} $out/HCLG.fst",
        f"{KALDI} graph {LANG}/G.fst given $out",
    ),
    _case(
        f"compile-train-graphs {LANG} given/tree {MODEL} train/text ark:$out/table",
        f"compile-train-graphs given/tree {MODEL} {LANG}/L.fst ark:text.int ark:$out/table",
    ),
    _case(f"make-phone-graph {LANG} given/tree {MODEL} ark:ali.ark $out/fst"),
    _case(f"estimate-prons {LANG} {MODEL} ark:ali.ark train/text $out/lang"),
)
_TRAINING = (
    _case(f"init-mono {LANG} scp:train.scp $out/flat"),
    _case(
        f"align-equal {MODEL} ark:graphs.ark scp:train.scp ark:$out/table",
        "align-equal-compiled ark:graphs.ark scp:train.scp ark:$out/table",
    ),
    _alike("acc-ali", "gmm-acc-stats-ali", f"{ALIGNED} $out/stats"),
    _case(
        f"acc-ml {MODEL} ark:graphs.ark scp:train.scp $out/stats",
        f"""gmm-align-compiled --beam=10 --retry-beam=40 {_SCALE} --self-loop-scale=0.1 {MODEL} \
            ark:graphs.ark scp:train.scp ark:- |
            gmm-acc-stats-ali {MODEL} scp:train.scp ark,s,cs:- $out/stats""",
    ),
    _case("sum-stats $out/stats ml.stats"),
    _case(f"update-ml --mix-up=15000 {MODEL} ml.stats $out/mdl"),
    _case(f"update-ebw {MODEL} mmi.stats $out/mdl"),
    _case(f"update-gradient {MODEL} mmi.stats $out/mdl"),
    _alike("copy-model", "gmm-copy", f"{MODEL} $out/mdl"),
    _alike(
        "convert-ali", "convert-ali", f"{MODEL} {MODEL} given/tree ark:ali.ark ark:$out/ali", "frames ali"
    ),
    _alike("ali-to-phones", "ali-to-phones", f"{MODEL} ark:ali.ark ark:$out/table", "sequences table"),
    _alike("ali-to-post", "ali-to-post", "ark:ali.ark ark:$out/table"),
    _case(
        f"acc-tree --lang={LANG} {ALIGNED} $out/stats; "
        f"build-tree --max-leaves=$leaves {LANG} $out/stats $out",
        f"""acc-tree-stats --ci-phones={_SILENCE} {ALIGNED} $out/stats
            cluster-phones $out/stats {LANG}/phones/sets.int - |
                cat - {LANG}/phones/extra_questions.int >$out/q
            compile-questions {LANG}/topo $out/q $out/qst
            build-tree --max-leaves=$leaves $out/stats {LANG}/phones/roots.int $out/qst {LANG}/topo $out/tree
            gmm-init-model $out/tree $out/stats {LANG}/topo $out/mdl""",
    ),
    _case(
        f"acc-lda {MODEL} ark:spliced.ark ark:ali.ark $out/stats; est-lda $out/stats $out/mat",
        f"acc-lda --rand-prune=4 {MODEL} ark:spliced.ark ark:post.ark $out/stats; "
        "est-lda $out/mat $out/stats",
    ),
    _case(
        f"acc-mllt --subsample=4 {ALIGNED} $out/stats; est-mllt {MODEL} $out/stats $out/new",
        f"""gmm-acc-mllt --rand-prune=4 {MODEL} scp:train.scp ark:post.ark $out/stats
            est-mllt $out/mat $out/stats; gmm-transform-means $out/mat {MODEL} $out/mdl""",
    ),
    _case(
        f"est-fmllr --fmllr-tau=0 --utt2spk=train/utt2spk {ALIGNED} ark:$out/table",
        f"gmm-est-fmllr --spk2utt=ark:train/spk2utt {MODEL} scp:train.scp ark:post.ark ark:$out/table",
        "matrices table",
    ),
    _case(
        f"acc-alignment-model {MODEL} scp:train.scp scp:train.scp ark:ali.ark $out/stats",
        f"gmm-acc-stats-twofeats {MODEL} scp:train.scp scp:train.scp ark:post.ark $out/stats",
    ),
)
_ON_LATTICES = (
    _alike("lattice-best-path", "lattice-best-path", f"{_SCALE} {_LATTICES}", "sequences table"),
    _alike("lattice-mbr", "lattice-mbr-decode", f"{_SCALE} {_LATTICES}", "sequences table"),
    _alike("lattice-nbest", "lattice-to-nbest", f"{_SCALE} --n=10 {_LATTICES}"),
    _alike("lattice-prune", "lattice-prune", f"{_SCALE} --beam=4 {_LATTICES}", "lattices table"),
    _alike("lattice-scale", "lattice-scale", f"{_SCALE} {_LATTICES}", "lattices table"),
    _alike("lattice-to-post", "lattice-to-post", f"{_SCALE} {_LATTICES}"),
    _alike("lattice-combine", "lattice-combine", f"{_SCALE} ark:lat.ark {_LATTICES}"),
    _alike(
        "lattice-determinize",
        "lattice-determinize-pruned",
        f"{_SCALE} --beam=7 ark:state.lat ark:$out/table",
        "lattices table",
    ),
    _alike(
        "lattice-rescore",
        "gmm-rescore-lattice",
        f"{MODEL} ark:lat.ark scp:train.scp ark:$out/table",
        "lattices table",
    ),
    _case(
        f"lattice-lmrescore ark:lat.ark {LANG}/G.fst ark:$out/table",
        f"lattice-lmrescore ark:lat.ark 'fstproject --project_type=output {LANG}/G.fst|' ark:$out/table",
        "lattices table",
    ),
    _case(
        f"lattice-split {LANG} {MODEL} {_LATTICES}",
        f"lattice-align-words {LANG}/phones/word_boundary.int {MODEL} {_LATTICES}",
        "lattices table",
    ),
    _case(
        f"lattice-to-ctm {LANG} {MODEL} ark:lat.ark $out/ctm",
        f"""lattice-align-words {LANG}/phones/word_boundary.int {MODEL} ark:lat.ark ark:- |
            lattice-to-ctm-conf {_SCALE} ark:- $out/ctm""",
    ),
    _case(
        f"lattice-oracle {LANG} ark:lat.ark train/text $out/text",
        "lattice-oracle ark:lat.ark ark:text.int ark:$out/table",
    ),
    _case("lattice-draw ark:lat.ark $(awk 'NR == 1 { print $1 }' lat.scp) $out/picture.svg"),
    _case(
        f"score-lattices --lm-weights=7,8,9,10,11,12,13,14,15,16,17 {LANG} ark:lat.ark train/text $out/score",
        f"{KALDI} score lat.ark text.int $out",
    ),
    _case("score train/text hyp.txt", "compute-wer --text ark:train/text ark:hyp.txt"),
    _case("compare-systems train/text hyp.txt train/text"),
)
_LATTICE_INPUTS = "scp:train.scp ark:ali.ark ark:lat.ark $out/stats"
_EXAMPLES = "scp:some.scp labels.txt"
_NO_PEER = (
    *(
        _without_peer(f"acc-disc --criterion={name} --lang={LANG} {MODEL} {_LATTICE_INPUTS}; {_UPDATE}", name)
        for name in ("bmmi", "mce", "mwe", "mpe", "mpfe", "smbr")
    ),
    _without_peer(
        f"acc-search {MODEL} scp:train.scp scp:graphs.scp given/den.HCLG.fst $out/stats; {_UPDATE}"
    ),
    _without_peer(f"acc-lattice-free {ALIGNED} phones.fst $out/stats; {_UPDATE}"),
    _without_peer(
        f"acc-disc full.mdl {_LATTICE_INPUTS}; update-ebw full.mdl $out/stats $out/mdl",
        "full covariance",
        model="full.mdl",
    ),
    _without_peer(
        f"acc-disc hcrf.mdl {_LATTICE_INPUTS}; update-loglinear hcrf.mdl $out/stats $out/mdl", "HCRF"
    ),
    _without_peer(
        "acc-memm memm.mdl scp:train.scp ark:ali.ark $out/stats; "
        "update-loglinear memm.mdl $out/stats $out/mdl"
    ),
    _without_peer(
        f"""acc-augmented {MODEL} {_LATTICE_INPUTS}; update-augmented {MODEL} $out/stats $out/caug;
            lattice-augment {MODEL} $out/caug ark:lat.ark scp:train.scp ark:$out/table"""
    ),
    _without_peer("compute-score-space classes scp:train.scp ark:$out/table"),
    _case("acc-whitening ark:vectors.ark $out/stats"),
    _case("compute-gram ark:vectors.ark ark:vectors.ark $out/gram"),
    _case(f"init-hcrf {MODEL} $out/mdl"),
    _case(f"init-memm {MODEL} ark:ali.ark $out/mdl"),
    _case(f"combine-models {MODEL} memm.mdl $out/mdl"),
    _case(f"info {MODEL}"),
    _case(
        f"draw-alignment --model={MODEL} --lang={LANG} --key=$(awk 'NR == 1 {{ print $1 }}' ali.scp) train "
        "ark:ali.ark $out/picture.svg"
    ),
)
_STEPS = (
    _case(f"train-classifier --num-components=4 {_EXAMPLES} $out/new"),
    _case("classify classes scp:some.scp $out/new"),
    _case("classify-svm ark:vectors.ark labels.txt ark:vectors.ark $out/new"),
    _case(f"acc-classifier classes {_EXAMPLES} $out/stats; update-classifier classes $out/stats $out/new"),
    *(
        _case(f"train-{kind} {_EXAMPLES} classes $out/new")
        for kind in ("augmented", "hcrf-classifier", "memm-classifier")
    ),
    *(
        _case(f"train-{kind} some mono $out/new")
        for kind in ("prons", "lda", "sat", "disc", "hcrf", "memm", "rescorer")
    ),
    _case(f"train-kaldi --num-iters=2 some {LANG} given $out/new"),
    _case(f"import-kaldi {LANG} given $out/new; make-recogniser $out/new given/lm.arpa.gz $out/new"),
    _case("evaluate tri given/lm.arpa.gz few $out/test; tabulate $out/results.tsv a=$out/test; report $out"),
    _case("prepare-corpus --lexicon=source/lexicon.txt recordings $out/data"),
    _case("align-corpus --lexicon=source/lexicon.txt recordings $out/new"),
    _case("train-recogniser --system=mono --lexicon=source/lexicon.txt recordings $out/new"),
    _case("transcribe recogniser few/wav/*.wav"),
    _case("demo --speakers=8 --utterances=5 $out/new"),
    _python("dtk.load", "dtk.load('recogniser')"),
    _python("Model.transcribe", "list(map(dtk.load('recogniser').transcribe, glob.glob('few/wav/*')))"),
    _python(
        "Model.align",
        "model = dtk.load('tri'); [model.align(text.with_suffix('.wav'), text.read_text()) "
        "for text in sorted(pathlib.Path('recordings').rglob('*.txt'))[:100]]",
    ),
    _python("dtk.align_corpus", "dtk.align_corpus('recordings', '$out/new', model=dtk.load('tri'))"),
    _python("dtk.train", "dtk.train('recordings', '$out/new', lexicon='source/lexicon.txt', system='mono')"),
)
_COMPILING = Case("compiling all kernels", "python -m bench.compiling >$out/count", check="cat $ours/count")
CASES = *_DATA, *_GRAPHS, *_TRAINING, *_ON_LATTICES, *_NO_PEER, *_STEPS, _COMPILING
