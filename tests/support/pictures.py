"""Random picture files, a tiny random ViT checkpoint, and transformers' run of it."""

import io
import json

import numpy as np
from PIL import Image, ImageOps

VIT_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "image_size": [16, 24],  # 4 rows of 6 patches, so that a swap of the axes is detected
    "patch_size": 4,
}
VIT_LABELS = ["tabby, tabby cat", "<b>espresso", "space shuttle"]
PREPROCESSOR_SETTINGS = {
    "size": {"height": 16, "width": 24},
    "image_mean": [0.4, 0.5, 0.6],
    "image_std": [0.2, 0.3, 0.4],
}


def create_random_image(mode="RGB", size=(45, 31), seed=0):
    channels = np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 4), np.uint8)
    return Image.fromarray(channels).convert("RGBA" if mode in ("RGBA", "LA") else "RGB").convert(mode)


def encode_image(image, image_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def create_orientation_exif(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def save_random_vit(directory, class_name="ViTForImageClassification", **config_overrides):
    import torch  # slow to import, and the tests of decoding do not need it
    import transformers

    config = transformers.ViTConfig(**VIT_SIZES | {"id2label": dict(enumerate(VIT_LABELS))} | config_overrides)
    model, generator = getattr(transformers, class_name)(config), torch.Generator().manual_seed(0)
    for name, weight in model.named_parameters():
        is_gain = weight.ndim == 1 and name.endswith("weight")
        weight.data = is_gain + 0.25 * torch.randn(weight.shape, generator=generator)
    transformers.logging.disable_progress_bar()
    model.save_pretrained(directory)
    (directory / "preprocessor_config.json").write_text(json.dumps(PREPROCESSOR_SETTINGS))
    return directory


def compute_reference_pixels(data, processor):
    """Return transformers' pixel values of the file `data`, [1, 3, height, width]."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode == "P" and image.has_transparency_data:  # transformers overlooks the alpha of a loaded palette
        image = image.convert("RGBA")
    return processor(image, do_convert_rgb=True, return_tensors="np")["pixel_values"]
