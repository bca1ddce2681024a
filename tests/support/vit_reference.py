"""transformers' ViT, from the file of a run to its tensors."""

import torch
import transformers

from tests.support.parity import ReferenceModel
from tests.support.pictures import compute_reference_pixels


class ViTReference(ReferenceModel):
    def __init__(self, directory, dtype=torch.float32, class_name=None):
        super().__init__(directory, dtype, class_name)
        self.processor = transformers.ViTImageProcessorPil.from_pretrained(directory)

    @torch.inference_mode()
    def compute_tensors(self, run):
        pixels, tensors = torch.tensor(compute_reference_pixels(run.media.data, self.processor)), {}
        size = self.model.config.patch_size
        for position in run.experiment.covered:
            y, x = (size * index for index in divmod(position - 1, pixels.shape[-1] // size))
            pixels[..., y : y + size, x : x + size] = 0
        with self._register_hooks(run, tensors):
            tensors |= self._read_output(self.model(pixels))
        return {name: value[0].numpy() for name, value in tensors.items()}
