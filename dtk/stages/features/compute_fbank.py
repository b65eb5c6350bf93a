from dtk.feat.options import FbankOptions
from dtk.stages.features._extraction import Sources, compute_features
from dtk.stages.utterances import Job


def compute_fbank(
    wav_rspec: str,
    feats_wspec: str,
    *,
    options: FbankOptions = FbankOptions(),
    sources: Sources = Sources(),
    job: Job = Job(),
) -> None:
    """Compute log mel filterbank energies, as Kaldi's compute-fbank-feats does.

    The audio may be WAV, FLAC, SPHERE, Ogg or MP3, in files or from commands.

        dtk compute-fbank --num-mel-bins=40 scp:data/wav.scp ark,scp:fbank.ark,fbank.scp
    """
    compute_features(wav_rspec, feats_wspec, options, sources, job)
