import numpy as np
import pytest
import soundfile

import onert_core as oc
from onert_core.inputs import Preparation, load_inputs
from onert_core.ir.metadata import InputMetadata
from support import fed

AT_16_KHZ = InputMetadata(sample_rate=16000)


def tone(hertz, rate, count):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(count) / rate)


@pytest.fixture
def load(tmp_path):
    def load(value, samples, rate, metadata=AT_16_KHZ, **preparation):
        soundfile.write(path := tmp_path / "s.wav", samples, rate, "FLOAT")
        return load_inputs([value], [path], Preparation(**preparation), [metadata]).runs[0][0]

    return load


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_sound_is_resampled_to_the_model_s_rate(load, rate):
    array = load(fed("float32", (8000,)), tone(440, rate, rate), rate)
    np.testing.assert_allclose(array[500:], tone(440, 16000, 8000)[500:], atol=1e-4)


def test_a_tone_above_the_new_nyquist_rate_is_removed(load):
    assert abs(load(fed("float32", (8000,)), tone(12000, 44100, 44100), 44100)[500:]).max() < 1e-4


def test_the_option_overrides_the_metadata_and_a_free_length_takes_it_all(load):
    value = fed("float32", (1, 100), shape_signature=(-1, -1))
    assert load(value, np.zeros(4410), 44100, sample_rate=8000).shape == (1, 800)


def test_a_model_for_two_channels_gets_them_interleaved(load):
    array = load(fed("float32", (1, 4)), [[0.5, 0], [0.25, -1]], 8000, InputMetadata(channels=2))
    assert array.tolist() == [[0.5, 0, 0.25, -1]]


def test_an_absurd_rate_is_refused(load):
    with pytest.raises(oc.InputError, match="too low"):
        load(fed("float32", (100,)), np.zeros(10), 1)
