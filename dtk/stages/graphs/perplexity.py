from dtk.graph.arpa import read_arpa
from dtk.graph.ngram import Perplexity, measure_perplexity
from dtk.stages.graphs._sentences import Keyed, read_sentences


def perplexity(arpa: str, text: str, *, keyed: Keyed = True) -> Perplexity:
    """Print a language model's perplexity on transcripts.

    Sentence ends count as words. Words that the model lacks are counted but not scored.

        dtk perplexity lm.arpa.gz data/dev/text
    """
    result = measure_perplexity(read_arpa(arpa), read_sentences(text, keyed))
    print(
        f"perplexity {result.value:.2f} [ {result.sentences} sentences, {result.words} words, "
        f"{result.unknown} unknown, log10 probability {result.log_prob:.2f} ]"
    )
    return result
