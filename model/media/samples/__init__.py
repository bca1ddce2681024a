"""The bundled samples. Their files are in this directory. The first of each kind is that kind's default."""

from dataclasses import dataclass

from ...errors import N_
from ...transformer.input_layout import MediaKind


@dataclass(frozen=True, kw_only=True)
class MediaSample:
    name: str  # the value of an experiment's `media`
    kind: MediaKind
    filename: str
    title: str
    credit: str
    license: str
    transcript: str | None = None  # of speech: the decoder's input when mean ablation averages over the samples


def _describe_clip(name: str, title: str, transcript: str, credit: str) -> MediaSample:
    return MediaSample(
        name=name,
        kind="audio",
        filename=f"{name}.mp3",
        title=title,
        credit=credit,
        license="CC0-1.0",
        transcript=transcript,
    )


_PIPER_CREDIT = N_("A synthetic voice: Piper, trained on the public-domain LJ Speech recordings")
_CLIPS = (
    _describe_clip("train", N_("A late train"), " The train left the station 10 minutes late.", _PIPER_CREDIT),
    _describe_clip("apples", N_("“ate” and “eight”"), " I ate eight apples by the sea.", _PIPER_CREDIT),
    _describe_clip("name", N_("“write” and “right”"), " Please write your name on the right.", _PIPER_CREDIT),
    _describe_clip(
        "casa",
        N_("A greeting in Spanish"),
        " Buenos días, me gusta mucho la casa roja.",
        N_("A synthetic voice: eSpeak NG"),
    ),
)

SAMPLES: tuple[MediaSample, ...] = (
    MediaSample(
        name="cat",
        kind="image",
        filename="cat.jpg",
        title=N_("A cat"),
        credit="Stefan van der Walt",
        license="CC0-1.0",
    ),
    MediaSample(
        name="coffee",
        kind="image",
        filename="coffee.jpg",
        title=N_("A cup of coffee"),
        credit="Rachel Michetti",
        license="CC0-1.0",
    ),
    MediaSample(
        name="photographer",
        kind="image",
        filename="photographer.jpg",
        title=N_("A photographer"),
        credit="Lav Varshney",
        license="CC0-1.0",
    ),
    MediaSample(
        name="rocket",
        kind="image",
        filename="rocket.jpg",
        title=N_("A rocket"),
        credit="SpaceX",
        license="public domain",
    ),
    MediaSample(
        name="cat-and-coffee",
        kind="image",
        filename="cat-and-coffee.jpg",
        title=N_("A cat and a coffee"),
        credit="Stefan van der Walt, Rachel Michetti",
        license="CC0-1.0",
    ),
    *_CLIPS,
)
