from dtk.feat.options import MfccOptions
from dtk.stages.features._extraction import Sources, compute_features
from dtk.stages.utterances import Job


def compute_mfcc(
    wav_rspec: str,
    feats_wspec: str,
    *,
    options: MfccOptions = MfccOptions(),
    sources: Sources = Sources(),
    job: Job = Job(),
) -> None:
    """Compute mel-frequency cepstral coefficients, as Kaldi's compute-mfcc-feats does.

    The audio may be WAV, FLAC, SPHERE, Ogg or MP3, in files or from commands.

        dtk compute-mfcc --use-energy=false scp:data/wav.scp ark,scp:mfcc.ark,mfcc.scp
    """
    compute_features(wav_rspec, feats_wspec, options, sources, job)
