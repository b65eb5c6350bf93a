from dtk.infer.labelled import Labelled, in_batches
from dtk.io.stats import Sums, write_sums
from dtk.models.files import read_model
from dtk.stages.adaptation._labels import (
    Input,
    LabelTable,
    LangFolder,
    SilenceWeight,
    labelled_utterances,
    silence_factors,
)
from dtk.stages.adaptation._sums import lda_matrices
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job
from dtk.update.lda import LdaStats


def acc_lda(
    model: str,
    feats_rspec: str,
    ali_rspec: str,
    stats_out: str,
    *,
    lang: LangFolder = None,
    silence_weight: SilenceWeight = 0.0,
    input: Input = "ali",
    job: Job = Job(),
) -> None:
    """Sum spliced frames by pdf, and their scatter, for est-lda.

    MODEL is the one that made the alignments.

        dtk acc-lda --lang=data/lang exp/tri/final.mdl scp:spliced.scp ark:exp/tri/ali.ark exp/lda/lda.stats
    """
    aligner = read_model(model)
    transitions = aligner.transitions
    labels = LabelTable(ali_rspec, input, silence_factors(transitions, lang, silence_weight))

    def work(batch: Labelled) -> LdaStats:
        weights = batch.weights
        pdfs = transitions.pdfs[weights.transition]
        return LdaStats.of(batch.feats, weights.frame, pdfs, weights.value, transitions.num_pdfs)

    batches = in_batches(labelled_utterances(feats_rspec, labels, job), 2**12)
    parts = in_order(work, batches, job.num_threads)
    first = next(parts, None)
    matrices = lda_matrices(sum(parts, first)) if first else {}
    write_sums(stats_out, Sums("lda", aligner.fingerprint, matrices), job.shard, feats_rspec)
