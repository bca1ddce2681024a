"""An experiment's interventions, validated and compiled to the arguments of the forward pass."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

from ..errors import LimitExceededError, Refusal, build_unsupported_field_error
from ..experiments.model_data import ModelData
from ..experiments.schemas import Experiment
from ..kernels.arrays import Array
from ..transformer.config import Config
from ..transformer.forward import Hook
from ..transformer.inputs import get_mask_type, is_stack_causal
from ..transformer.names import get_stage_name
from ..transformer.tensor_shapes import compute_tensor_shapes, is_derived_tensor
from .ablation import build_ablation, build_neuron_scalings
from .base import Intervention, Tap, TapIntervention, create_hook
from .covering import build_covers
from .patching import build_patches, find_uncached_sources, load_source_tensors
from .rome import build_rank_one_update, is_edit_solved, solve_edit
from .steering import StreamAddition, build_stream_additions, find_uncached_rows, load_end_rows

MAX_INTERVENTION_COUNTS = {
    "ablations": 1024,
    "neurons": 1024,
    "patches": 64,
    "edits": 4,
    "steering": 4,
    "covered": 4096,
}


@dataclass(frozen=True)
class InterventionPlan:
    config: Config  # the model's, with position encoding or score scaling disabled if the experiment says so
    interventions: tuple[Intervention, ...]  # in order of application
    affected_stages: frozenset[str]  # the stages whose computation differs from the baseline's
    is_causal: bool  # the model has a decoder, and each of its blocks has the causal mask

    def create_hook(self, position_offset: int = 0) -> Hook:
        """Return the hook for one forward pass whose first row is at `position_offset`."""
        return create_hook(self.interventions, position_offset)

    def modifies_row(self, name: str, position: int) -> bool:
        """Return whether an intervention applies to the tensor `name` at `position`."""
        return any(item.name == name and item.affects_position(position) for item in self.interventions)

    def replaces_row(self, name: str, position: int) -> bool:
        """Like `modifies_row`, but ignore steering, which keeps the row's own terms."""
        items = (item for item in self.interventions if not isinstance(item, StreamAddition))
        return any(item.name == name and item.affects_position(position) for item in items)

    def list_steering_vectors(self, name: str) -> list[Array]:
        """Return the vectors, each [d], that are added to every row of the stream `name`."""
        return [item.vector for item in self.interventions if isinstance(item, StreamAddition) and item.name == name]

    @property
    def is_tokenwise(self) -> bool:
        """Whether every intervention treats positions independently, so that a pass may omit some tokens."""
        return not any(isinstance(intervention, TapIntervention) for intervention in self.interventions)

    @property
    def taps(self) -> dict[str, Tap]:
        return {item.name: item.function for item in self.interventions if isinstance(item, TapIntervention)}

    @property
    def allows_kv_cache(self) -> bool:
        """Whether no decoder position depends on a later token, so that earlier rows stay valid as the text grows."""
        return self.is_causal and self.is_tokenwise

    @property
    def nbytes(self) -> int:
        return sum(intervention.nbytes for intervention in self.interventions)


def get_preparation_steps(model: ModelData, experiment: Experiment) -> Iterator[object] | None:
    """Return the slow part of `plan_interventions` as an iterator of short steps, or None if all of it is cached.

    The steps run the texts of patches and steering, solve the edits, and store the results in the intervention cache.
    """
    check_intervention_counts(experiment)
    sources = find_uncached_sources(model, experiment)
    solvers = [solve_edit(model, edit) for edit in experiment.edits if not is_edit_solved(model, edit)]
    rows = find_uncached_rows(model, experiment.steering)
    if not (sources or rows or solvers):
        return None
    return chain(
        (load_source_tensors(model, source, names) for source, names in sources.items()),
        (load_end_rows(model, name, text) for name, text in rows),
        *solvers,
    )


def plan_interventions(
    model: ModelData, experiment: Experiment, taps: Mapping[str, Tap] | None = None
) -> InterventionPlan:
    """Compile the interventions of `experiment`, followed by `taps`, which maps tensor names to functions."""
    check_intervention_counts(experiment)
    config = model.config
    tap_interventions = [_build_tap(config, name, function) for name, function in (taps or experiment.taps).items()]
    affected_stages = _find_mask_changes(config, experiment)
    if not experiment.positions:
        if config.positions == "none":
            raise build_unsupported_field_error("positions")
        config = replace(config, positions="none")
        affected_stages.add(next(iter(config.stages)))
    if not experiment.scaling:
        if not config.scale_scores:
            raise build_unsupported_field_error("scaling")
        config = replace(config, scale_scores=False)
        affected_stages.add(next(iter(config.sublayers)))

    covers = build_covers(config, experiment.covered)
    ablations = [build_ablation(model, ablation) for ablation in experiment.ablations]
    scalings = build_neuron_scalings(config, experiment.neurons)
    edits = [build_rank_one_update(model, edit) for edit in experiment.edits]
    additions = build_stream_additions(model, experiment.steering)
    # A replacement overrides what precedes it: a steered row stays patched, and a patched tensor stays ablated.
    patches = build_patches(model, experiment)
    interventions = (*covers, *scalings, *edits, *additions, *patches, *ablations, *tap_interventions)
    affected_stages |= {get_stage_name(intervention.name) for intervention in interventions}
    is_causal = "decoder" in config.stacks and is_stack_causal(config, "decoder", experiment.masks)
    return InterventionPlan(config, interventions, frozenset(affected_stages), is_causal)


def check_intervention_counts(experiment: Experiment) -> None:
    for field, max_count in MAX_INTERVENTION_COUNTS.items():
        if (count := len(getattr(experiment, field))) > max_count:
            raise LimitExceededError(
                "too_many_changes",
                "The experiment has {count} {field}, and the limit is {limit}. Remove some.",
                field=field,
                count=count,
                limit=max_count,
            )


def _build_tap(config: Config, name: str, function: Tap) -> TapIntervention:
    if name not in compute_tensor_shapes(config, dict.fromkeys(config.stacks, 1)) or is_derived_tensor(name):
        raise Refusal(
            "cannot_tap", "“{name}” is not a hook point of this model. To modify a head, tap its z tensor.", name=name
        )
    return TapIntervention(name, function)


def _find_mask_changes(config: Config, experiment: Experiment) -> set[str]:
    """Validate `experiment.masks`, and return the self-attention sublayers whose mask differs from the default."""
    sublayers = {
        sublayer.block_name: sublayer for sublayer in config.sublayers.values() if sublayer.kind == "self_attn"
    }
    for block_name in experiment.masks:
        if block_name not in sublayers:
            raise Refusal(
                "unknown_block",
                "This model has no block “{name}”. Its blocks range from {first} to {last}.",
                name=block_name,
                first=next(iter(sublayers)),
                last=next(reversed(sublayers)),
            )
    return {
        sublayer.name
        for sublayer in sublayers.values()
        if get_mask_type(sublayer, experiment.masks) != get_mask_type(sublayer)
    }
