"""transformers' Whisper on the file of a run, preprocessing included."""

import torch
import transformers

from tests.support.parity import ReferenceModel
from tests.support.speech import decode_reference_samples


class SpeechReference(ReferenceModel):
    def __init__(self, directory):
        super().__init__(directory, class_name="WhisperForConditionalGeneration")
        self.extractor = transformers.WhisperFeatureExtractor.from_pretrained(directory)

    def extract_features(self, data):
        return self.extractor(decode_reference_samples(data), sampling_rate=16000, return_tensors="pt").input_features

    @torch.inference_mode()
    def compute_tensors(self, run):
        tensors, decoder_ids = {}, torch.tensor([run.token_ids["decoder"]])
        with self._register_hooks(run, tensors):
            output = self.model(self.extract_features(run.media.data), decoder_input_ids=decoder_ids, use_cache=False)
        return {name: value[0].numpy() for name, value in (tensors | self._read_output(output)).items()}

    @torch.inference_mode()
    def transcribe(self, run, max_tokens, language=None):
        """Return the forced ids and the greedy ones."""
        options = {"language": language} if language else {}
        if self.model.generation_config.is_multilingual:
            options["task"] = "transcribe"
        with self._register_hooks(run, {}):
            features = self.extract_features(run.media.data)
            output = self.model.generate(features, max_new_tokens=max_tokens, return_dict_in_generate=True, **options)
        return output.sequences[0].tolist()
