"""The `Model` facade: the entry point of the Python interface."""

from collections.abc import Mapping
from typing import Any

from .experiments.model_data import ModelData
from .experiments.schemas import Experiment
from .generation.decoding import GenerationResult, decode_continuation, generate
from .generation.sampling import SamplingOptions
from .interventions.base import Tap
from .media.files import open_media
from .runs.execution import execute_runs
from .runs.run import Run
from .summaries.engine_objects import summarize_model
from .summaries.summary import Summarizable, Summary


class Model(Summarizable, ModelData):
    """A config, weights and a vocabulary. Running a model never mutates it, so threads can share one."""

    def summarize(self) -> Summary:
        return summarize_model(self)

    def run(self, text: str = "", *, taps: Mapping[str, Tap] | None = None, **fields: Any) -> Run:
        """Run `text`, or the field `media` (a sample's name, a path or a file's bytes), and record every tensor.

        `fields` are those of `Experiment`, such as `chat`, `masks` and `ablations`. `taps` maps a tensor name to a
        function that receives the tensor, with its batch axis, and returns the value that the pass continues with.
        """
        if fields.get("media") is not None:
            fields["media"] = open_media(fields["media"])
        [run] = execute_runs(self, [Experiment(model=self.id, text=text, **fields)], taps=taps)
        return run

    def generate(self, text: str = "", max_tokens: int | None = None, **fields: Any) -> GenerationResult:
        """Continue `text`. `fields` are those of `run`, plus `temperature`, `top_k`, `top_p` and `seed`.

        With no `max_tokens`, generation continues until an end token or the model's limit.
        """
        options = SamplingOptions(**{name: fields.pop(name) for name in SamplingOptions.model_fields if name in fields})
        run = self.run(text, **fields)
        if max_tokens is None:
            max_tokens = self.max_tokens - len(run.get_decoder_ids())
        new_ids = [token["id"] for token in generate(run, max_tokens, options)]
        return decode_continuation(self.vocabulary, run.token_ids, new_ids)
