"""The ViT workloads of the `media` benchmark. Both libraries start from the same JPEG file."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import transformers
from PIL import Image, ImageOps

from streamglass.model.media.files import resolve_media
from streamglass.model.registry.catalog import CATALOG
from tests.support.pictures import create_orientation_exif, encode_image

from .client import BenchmarkClient
from .timing import measure_peer_row

MODEL_ID, SAMPLE_NAME = "vit-base", "cat-and-coffee"
PHOTO_WORKLOADS = (((640, 480), 4), ((8160, 6144), 2))  # size and file count. The second is a 50-megapixel phone's
ABLATED_BLOCKS = (5, 11)
INTERVENTION_COUNT = 4


def create_photos(size: tuple[int, int], count: int) -> list[bytes]:
    """Return distinct files of one picture, with the EXIF rotation of a phone that is held upright."""
    image = Image.open(io.BytesIO(resolve_media(SAMPLE_NAME, "image").data)).resize(size)
    data = encode_image(image, "JPEG", quality=90, exif=create_orientation_exif(6))
    return [data + bytes(index) for index in range(count)]


def measure_vit(client: BenchmarkClient) -> Iterator[list[str]]:
    directory = CATALOG[MODEL_ID].find_cached_directory()
    assert directory, f"{MODEL_ID} is not in the Hugging Face cache"
    processor = transformers.ViTImageProcessorPil.from_pretrained(directory)
    peer = transformers.ViTForImageClassification.from_pretrained(directory, attn_implementation="eager")

    def run_experiment(media: str = SAMPLE_NAME, **fields: Any) -> object:
        return client.fetch_json("run", {"model": MODEL_ID, "media": media, **fields})

    @torch.inference_mode()
    def run_peer(data: bytes) -> object:
        inputs = processor(ImageOps.exif_transpose(Image.open(io.BytesIO(data))), return_tensors="pt")
        return peer(**inputs, output_attentions=True, output_hidden_states=True).logits.softmax(-1)

    def build_row(
        label: str, run: Callable[[Any], object], reference: Callable[[Any], object], inputs: Sequence[Any]
    ) -> list[str]:
        return measure_peer_row(f"`{MODEL_ID}`, {label}", run, reference, inputs)

    def run_peer_on_sample(_: object) -> object:
        """An intervention in transformers is a whole pass, and its hook takes no measurable time."""
        return run_peer(resolve_media(SAMPLE_NAME, "image").data)

    for (width, height), count in PHOTO_WORKLOADS:
        label, photos = f"upload and run, {width} × {height}", create_photos((width, height), count)
        yield build_row(label, lambda data: run_experiment(client.upload_media(data)), run_peer, photos)
    indices = range(INTERVENTION_COUNT)
    yield build_row("a patch covered", lambda index: run_experiment(covered=[1 + index]), run_peer_on_sample, indices)
    for block in ABLATED_BLOCKS:
        ablations = [{"station": f"encoder.{block}.self_attn", "head": head} for head in indices]
        label = f"a head off in block {block}"
        yield build_row(label, lambda ablation: run_experiment(ablations=[ablation]), run_peer_on_sample, ablations)
