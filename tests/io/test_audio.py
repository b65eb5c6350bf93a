import io
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from dtk.core.errors import DtkError, UnusableUtterance
from dtk.io.audio import read_audio
from tests.sounds import sound

LOSSLESS = [
    *[("WAV", subtype) for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT")],
    *[(container, "PCM_16") for container in ("FLAC", "NIST", "AIFF")],
]


def encoded(samples, container="WAV", subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(
        file, samples / 32768 if subtype == "FLOAT" else samples, 16000, subtype, format=container
    )
    return file.getvalue()


@pytest.mark.parametrize("kind", LOSSLESS)
def test_every_lossless_format_gives_the_same_samples(tmp_path, kind):
    (path := tmp_path / "a sound.raw").write_bytes(encoded(sound(), *kind))
    np.testing.assert_array_equal(read_audio(path).samples[:, 0], sound())
    np.testing.assert_array_equal(read_audio(path, 0.25, 0.5).samples[:, 0], sound()[4000:8000])
    assert read_audio(path).duration == 1


@pytest.mark.parametrize("kind", [("WAV", "ULAW"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III")])
def test_lossy_formats_keep_the_scale(kind):
    assert read_audio(encoded(sound(), *kind)).samples.std() == pytest.approx(sound().std(), rel=0.05)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_streamed_wav_is_read_to_its_end(tmp_path, size):
    wav = bytearray(encoded(sound()))
    wav[4:8] = wav[40:44] = size.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(wav)
    for source in (bytes(wav), tmp_path / "a.wav"):
        np.testing.assert_array_equal(read_audio(source).samples[:, 0], sound())


@pytest.mark.parametrize("kind", LOSSLESS)
def test_a_truncated_file_is_refused(tmp_path, kind):
    (tmp_path / "cut").write_bytes(encoded(sound(), *kind)[:-5000])
    with pytest.raises(DtkError, match=r"cut: .*(cut short|not readable)"):
        read_audio(tmp_path / "cut")


def test_missing_foreign_and_non_finite_files_are_named(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    for name in ("text.wav", "absent.wav"):
        with pytest.raises(DtkError, match=name):
            read_audio(tmp_path / name)
    with pytest.raises(UnusableUtterance, match="not finite"):
        read_audio(encoded(np.array([0, np.nan]), "WAV", "FLOAT"))


@pytest.mark.parametrize("kind", LOSSLESS)
def test_damaged_headers_give_audio_or_an_error(kind):
    random, whole = np.random.default_rng(0), np.frombuffer(encoded(sound(0.05), *kind), np.uint8)
    for _ in range(100):
        damaged = whole.copy()
        damaged[random.integers(80, size=2)] = random.integers(256, size=2)
        with suppress(DtkError):
            assert np.isfinite(read_audio(damaged.tobytes()).samples).all()
