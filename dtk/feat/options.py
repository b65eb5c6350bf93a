"""The settings of MFCC and filterbank features, with Kaldi's names and defaults."""

import math
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from dtk.core.checks import check_not_negative, check_range, require
from dtk.io.audio import MAX_RATE

MAX_FRAME_SAMPLES = 2**16
MAX_MEL_BINS = 512
Window = Literal["povey", "hamming", "hanning", "sine", "blackman", "rectangular"]

_STYLE_DEFAULTS = {
    "kaldi": {"dither": 1.0, "window_type": "povey", "num_mel_bins": 23, "low_freq": 20.0},
    "psf": {"dither": 0.0, "window_type": "rectangular", "num_mel_bins": 26, "low_freq": 0.0},
}
_NOT_IN_PSF = (
    *("remove_dc_offset", "round_to_power_of_two", "snip_edges", "vtln_warp", "vtln_low", "vtln_high"),
    *("raw_energy", "energy_floor", "htk_compat", "use_power"),
)


@dataclass(frozen=True)
class MelOptions:
    """What MFCCs and filterbanks share. None means the style's default, which `setting` supplies."""

    style: Annotated[Literal["kaldi", "psf"], "Whose features: Kaldi's or python_speech_features'."] = "kaldi"
    sample_frequency: Annotated[float, "The rate in Hz at which features are computed."] = 16000.0
    allow_downsample: Annotated[bool, "Resample audio that has a higher rate."] = False
    allow_upsample: Annotated[bool, "Resample audio that has a lower rate."] = False
    channel: Annotated[int, "The channel to take, from 0; -1 expects mono."] = -1
    mix_down: Annotated[bool, "Average the channels, unless --channel picks one."] = False
    frame_length: Annotated[float, "Frame length in milliseconds."] = 25.0
    frame_shift: Annotated[float, "Frame shift in milliseconds."] = 10.0
    snip_edges: Annotated[bool, "Keep only the frames that fit; false mirrors the audio's ends."] = True
    dither: Annotated[float | None, "Deviation of added noise, seeded by the key (1; psf: 0)."] = None
    remove_dc_offset: Annotated[bool, "Subtract each frame's mean."] = True
    preemphasis_coefficient: Annotated[float, "The share of the previous sample to subtract."] = 0.97
    window_type: Annotated[Window | None, "The window's shape (povey; psf: rectangular)."] = None
    blackman_coeff: Annotated[float, "The constant of the Blackman window."] = 0.42
    round_to_power_of_two: Annotated[bool, "Pad frames to a power of two for the FFT."] = True
    num_mel_bins: Annotated[int | None, "Triangular mel filters (23; psf: 26)."] = None
    low_freq: Annotated[float | None, "Lower edge of the filters in Hz (20; psf: 0)."] = None
    high_freq: Annotated[float, "Upper edge in Hz; 0 or less counts from the Nyquist frequency."] = 0.0
    vtln_warp: Annotated[float, "Vocal tract length warp factor."] = 1.0
    vtln_low: Annotated[float, "Lower knee of the warp in Hz."] = 100.0
    vtln_high: Annotated[float, "Upper knee in Hz; below 0 counts from the Nyquist frequency."] = -500.0
    raw_energy: Annotated[bool, "Take the energy before pre-emphasis and windowing."] = True
    energy_floor: Annotated[float, "Floor on the energy."] = 0.0
    htk_compat: Annotated[bool, "Put the energy or C0 last, and scale C0, as HTK does."] = False
    subtract_mean: Annotated[bool, "Subtract each utterance's mean; prepare-feats does it by speaker."] = (
        False
    )

    def __post_init__(self) -> None:
        for name, value in self.settings().items():
            require(not isinstance(value, float) or abs(value) < 1e9, name, "a number of ordinary size")
        rate = self.sample_frequency
        require(
            rate == int(rate) and 1 <= rate <= MAX_RATE, "sample_frequency", f"whole, from 1 to {MAX_RATE}"
        )
        require(
            2 <= self.window_size <= MAX_FRAME_SAMPLES, "frame_length", f"2 to {MAX_FRAME_SAMPLES} samples"
        )
        require(self.window_shift >= 1, "frame_shift", "at least one sample (it is in milliseconds)")
        require(self.channel >= -1, "channel", "at least -1")
        check_range(0, 1, preemphasis_coefficient=self.preemphasis_coefficient)
        check_not_negative(dither=self.dither, energy_floor=self.energy_floor)
        check_range(3, MAX_MEL_BINS, num_mel_bins=self.setting("num_mel_bins"))
        low, high = self.band
        require(0 <= low < high, "low_freq", f"at least 0 and below --high-freq, {high:g} Hz")
        require(high <= rate / 2, "high_freq", "at most half of --sample-frequency")
        check_range(0.5, 2, vtln_warp=self.vtln_warp)
        for field in fields(self):
            if self.style == "psf" and field.name in _NOT_IN_PSF:
                require(getattr(self, field.name) == field.default, field.name, "left alone with --style=psf")

    def setting(self, name: str) -> Any:
        value = getattr(self, name)
        return _STYLE_DEFAULTS[self.style][name] if value is None else value

    def settings(self) -> dict[str, Any]:
        return {field.name: self.setting(field.name) for field in fields(self)}

    @property
    def window_size(self) -> int:
        return self._samples(self.frame_length)

    @property
    def window_shift(self) -> int:
        return self._samples(self.frame_shift)

    @property
    def seconds_per_frame(self) -> float:
        """The true shift, a whole number of samples: at 22,050 Hz, "10 ms" is 9.977 ms."""
        return self.window_shift / self.sample_frequency

    @property
    def fft_size(self) -> int:
        size = 1 << (self.window_size - 1).bit_length() if self.round_to_power_of_two else self.window_size
        return max(size, 512) if self.style == "psf" else size

    @property
    def band(self) -> tuple[float, float]:
        """The edges of the mel filters in Hz."""
        high = self.high_freq if self.high_freq > 0 else self.sample_frequency / 2 + self.high_freq
        return self.setting("low_freq"), high

    def _samples(self, milliseconds: float) -> int:
        if self.style == "psf":
            return math.floor(milliseconds / 1000 * self.sample_frequency + 0.5)
        return int(self.sample_frequency * 0.001 * milliseconds)


@dataclass(frozen=True)
class MfccOptions(MelOptions):
    num_ceps: Annotated[int, "Cepstral coefficients, counting C0."] = 13
    use_energy: Annotated[bool, "Put the log energy in place of C0."] = True
    cepstral_lifter: Annotated[float, "Liftering constant; 0 for none."] = 22.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.num_ceps <= self.setting("num_mel_bins"), "num_ceps", "from 1 to --num-mel-bins")


@dataclass(frozen=True)
class FbankOptions(MelOptions):
    use_energy: Annotated[bool, "Add a column of log energy."] = False
    use_log_fbank: Annotated[bool, "Take the logarithm of the filters' outputs."] = True
    use_power: Annotated[bool, "Filter the power spectrum; false filters the magnitudes."] = True


CORPUS_MFCC = MfccOptions(use_energy=False, allow_downsample=True, allow_upsample=True, mix_down=True)
"""What recognisers are trained on by default. It takes audio of any rate and any number of channels."""
