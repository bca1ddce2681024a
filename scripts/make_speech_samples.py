"""Synthesize the bundled speech clips: `python scripts/make_speech_samples.py VOICE.onnx`.

It needs the `piper-tts` package, Piper's voice en_US-ljspeech-medium, and the program espeak-ng.
"""

import io
import subprocess
import sys
import wave
from pathlib import Path

import av
from piper_tts import PiperVoice, SynthesisConfig

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "model" / "media" / "samples"
ENGLISH_TEXTS = {
    "train": "The train left the station ten minutes late.",
    "apples": "I ate eight apples by the sea.",
    "name": "Please write your name on the right.",
}
SPANISH_TEXTS = {"casa": "Buenos días, me gusta mucho la casa roja."}


def write_mp3(name: str, wav_data: bytes) -> None:
    with av.open(io.BytesIO(wav_data)) as source, av.open(OUTPUT_DIRECTORY / f"{name}.mp3", "w") as target:
        stream = target.add_stream("libmp3lame", rate=16000, layout="mono", bit_rate=48000)
        for frame in (*source.decode(audio=0), None):
            target.mux(stream.encode(frame))


def main() -> None:
    voice = PiperVoice.load(sys.argv[1])
    for name, text in ENGLISH_TEXTS.items():
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as writer:
            voice.synthesize_wav(text, writer, SynthesisConfig(length_scale=1.15, noise_scale=0, noise_w_scale=0))
        write_mp3(name, buffer.getvalue())
    for name, text in SPANISH_TEXTS.items():
        command = ["espeak-ng", "-v", "es", "-s", "140", "--stdout", text]
        write_mp3(name, subprocess.run(command, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    main()
