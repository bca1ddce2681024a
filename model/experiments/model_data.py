"""The immutable data of a loaded model. `Model` adds the methods that run it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..kernels.arrays import Array, Weights, freeze_array
from ..tokenization.vocabulary import Vocabulary
from ..transformer.conditioning import list_ill_conditioned_sublayers
from ..transformer.config import Config
from ..transformer.cost import estimate_run_bytes
from ..transformer.weight_shapes import count_parameters
from .encoding import TokenIds, encode_experiment
from .references import REFERENCE_TEXTS, ReferenceText, compute_reference_means
from .schemas import INPUT_FIELDS, Experiment, OtherText


@dataclass(frozen=True, eq=False)
class ModelData:
    id: str
    config: Config = field(repr=False)
    weights: Weights = field(repr=False)  # with the names and shapes of `compute_weight_shapes(config)`
    vocabulary: Vocabulary = field(repr=False)
    references: tuple[ReferenceText, ...] = field(default=REFERENCE_TEXTS, repr=False)
    token_limit: int | None = field(default=None, repr=False)  # a server's cap on `config.max_tokens`

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", {name: freeze_array(weight) for name, weight in self.weights.items()})

    @property
    def max_tokens(self) -> int:
        return min(self.config.max_tokens, self.token_limit or self.config.max_tokens)

    @cached_property
    def parameters(self) -> int:
        return count_parameters(self.config)

    @cached_property
    def unreproducible_names(self) -> frozenset[str]:
        """The `z` tensors that even a compact run records, because recomputed heads would not sum to `write`."""
        return frozenset(f"{name}.z" for name in list_ill_conditioned_sublayers(self.config, self.weights))

    @cached_property
    def reference_means(self) -> Mapping[str, Array]:
        return compute_reference_means(self.config, self.weights, self.vocabulary, self.references)

    def estimate_run_bytes(self, token_count: int) -> int:
        """Estimate the peak memory of a compact run, including `unreproducible_names`."""
        return estimate_run_bytes(self.config, token_count, len(self.unreproducible_names))

    def encode_experiment(self, experiment: Experiment) -> TokenIds:
        return encode_experiment(experiment, self.config, self.vocabulary, self.max_tokens)

    def encode_prompt(self, prompt: Experiment | OtherText) -> TokenIds:
        """Return the ids of the input of `prompt`, without any continuation."""
        fields = {name: value for name, value in prompt if name in INPUT_FIELDS and name != "continuation"}
        return self.encode_experiment(Experiment(model=self.id, **fields))
