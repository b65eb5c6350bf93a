import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from typing import Annotated

from dtk.core.arrays import Array
from dtk.core.checks import check_positive
from dtk.core.errors import DtkError, UnusableUtterance
from dtk.infer.labelled import Labelled
from dtk.io.codecs import FEATURES, MATRIX
from dtk.io.tables import lookup_table, read_table, table_writer
from dtk.io.text import read_keyed
from dtk.models.adapter import Adapter
from dtk.models.files import read_hmm
from dtk.stages.adaptation._labels import (
    Input,
    LabelTable,
    LangFolder,
    SilenceWeight,
    same_frames,
    silence_factors,
)
from dtk.stages.feature_settings import check_features
from dtk.stages.threads import in_order
from dtk.stages.utterances import Job, Tally
from dtk.update.fmllr import Adaptation, FmllrOptions

log = logging.getLogger(__name__)
_Speaker = tuple[str, list[tuple[str, Array]]]


def est_fmllr(
    model: str,
    feats_rspec: str,
    post_rspec: str,
    transforms_wspec: str,
    *,
    utt2spk: Annotated[
        str | None, "Each utterance's speaker; without it, each has its own transform."
    ] = None,
    lang: LangFolder = None,
    silence_weight: SilenceWeight = 0.0,
    input: Input = "ali",
    acoustic_scale: Annotated[float, "Scale on the acoustic scores of lattices."] = 0.1,
    posterior_feats: Annotated[
        str | None, "Share frames among Gaussians by these features, such as those already adapted."
    ] = None,
    posterior_model: Annotated[
        str | None, "Share frames among Gaussians by this model, such as the alignment model."
    ] = None,
    options: FmllrOptions = FmllrOptions(),
    job: Job = Job(),
) -> None:
    """Estimate for each speaker the affine transform that makes the features most likely.

    The transforms always apply to FEATS_RSPEC itself, so they need no composing with earlier ones.
    A speaker with little speech gets a diagonal transform or the identity. Shards hold whole speakers.

        dtk est-fmllr --utt2spk=data/utt2spk --lang=data/lang final.mdl scp:feats.scp ark:ali.ark ark:trans
    """
    check_positive(acoustic_scale=acoustic_scale)
    check_features(model, feats_rspec)
    hmm = read_hmm(model)
    adapter = Adapter(hmm, options, read_hmm(posterior_model) if posterior_model else None)
    speaker_of = read_keyed(utt2spk, words=1) if utt2spk else None
    factors = silence_factors(hmm.transitions, lang, silence_weight)
    tally = Tally(job)
    with (
        LabelTable(post_rspec, input, factors, acoustic_scale).opened() as weights_of,
        lookup_table(posterior_feats, FEATURES) if posterior_feats else nullcontext() as others,
        table_writer(transforms_wspec, MATRIX) as write,
    ):

        def labelled(key: str, feats: Array) -> Iterator[Labelled]:
            try:
                hmm.mixtures.family.check(feats)
                other = None if others is None else same_frames(feats, others.require(key))
                if other is not None:
                    adapter.posterior_model.mixtures.family.check(other)
                yield Labelled(feats, weights_of(key, feats), other)
            except UnusableUtterance as cause:
                tally.skip(key, cause)

        def adapt(speaker: _Speaker) -> tuple[str, Adaptation]:
            return speaker[0], adapter.adapt(each for entry in speaker[1] for each in labelled(*entry))

        table = tally.counted(read_table(feats_rspec, FEATURES, job.shard, groups=speaker_of))
        kinds, frames, gain = Counter[str](), 0.0, 0.0
        for speaker, adaptation in in_order(adapt, _speakers(table, speaker_of, utt2spk), job.num_threads):
            write(speaker, adaptation.transform)
            kinds[adaptation.kind] += 1
            frames, gain = frames + adaptation.frames, gain + adaptation.gain
        tally.close()
    log.info("transforms: %d full, %d diagonal, %d identity", kinds["full"], kinds["diag"], kinds["identity"])
    log.info("objective gain %.4f a frame over %.0f frames", gain / (frames or 1), frames)


def _speakers(
    table: Iterable[tuple[str, Array]], speaker_of: Mapping[str, str] | None, source: str | None
) -> Iterator[_Speaker]:
    """Each speaker's utterances, as soon as the last has been read, whatever the table's order."""
    if speaker_of is None:
        yield from ((entry[0], [entry]) for entry in table)
        return
    sizes, pending = Counter(speaker_of.values()), defaultdict(list)
    for key, feats in table:
        if (speaker := speaker_of.get(key)) is None:
            raise DtkError(f"{source}: no speaker is given for {key}")
        pending[speaker].append((key, feats))
        if len(pending[speaker]) == sizes[speaker]:
            yield speaker, pending.pop(speaker)
    yield from pending.items()
