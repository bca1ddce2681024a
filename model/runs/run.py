"""The recorded forward pass of one experiment. `execute_runs` creates it."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from ..errors import Refusal, build_no_head_axis_error, check_index, check_row_slice
from ..experiments.chat import list_token_roles
from ..experiments.encoding import TokenIds, count_tokens, find_media_positions, label_input
from ..experiments.model_data import ModelData
from ..experiments.schemas import Experiment
from ..interventions.base import create_hook
from ..interventions.plan import InterventionPlan
from ..kernels.arrays import Array, freeze_array
from ..media.files import Media
from ..summaries.engine_objects import summarize_run
from ..summaries.summary import Summarizable, Summary
from ..tokenization.vocabulary import Token
from ..transformer.activation_cache import run_with_cache
from ..transformer.config import Config, Shapes
from ..transformer.forward import StackContext, Tensors, compute_logits
from ..transformer.input_layout import PooledLayout
from ..transformer.inputs import Inputs
from ..transformer.kv_cache import KVCache
from ..transformer.names import get_part, get_stack, get_stage_name
from ..transformer.stages import Stack
from ..transformer.tensor_shapes import compute_tensor_shapes, is_derived_tensor
from .derived_tensors import derive_tensor
from .stage_cache import get_stage_entry

MAX_CACHED_LOGIT_ROWS = 2  # the predicting position and a selected one

type RowIndex = int | slice | None


@dataclass(frozen=True, eq=False, repr=False)
class Run(Summarizable):
    """`run[name]` is any tensor of the forward pass, read-only and without the batch axis."""

    model: ModelData
    experiment: Experiment
    token_ids: TokenIds
    plan: InterventionPlan
    inputs: Inputs
    tensors: Tensors  # with the batch axis: all tensors, or in a compact run only the streams, writes and outputs
    thumbnails: Tensors  # by attention sublayer; recorded only in a compact run
    # Only in an extendable run, what a longer text needs of the decoder: the KV cache, and each pattern as bytes
    prefix_state: Tensors
    modified_rows: Tensors  # by the name of an intervened tensor, whether the interventions altered each token's row
    _logit_row_cache: dict[int, Array] = field(default_factory=dict, init=False)

    @property
    def config(self) -> Config:
        """The config that the pass used, which differs from the model's if positions or scaling are disabled."""
        return self.plan.config

    @property
    def output_stack(self) -> Stack:
        return self.config.stacks[-1]

    @property
    def output(self) -> Array:
        """The output of the last stack, [T, d]."""
        return self[self.config.get_stack_output(self.output_stack).name]

    @property
    def output_row_count(self) -> int:
        """The number of rows of the logits. They are those of the first positions of `output`."""
        return self.config.get_output_head().count_rows(self.token_counts[self.output_stack])

    @property
    def has_interventions(self) -> bool:
        return bool(self.plan.affected_stages)

    @property
    def is_extendable(self) -> bool:
        return bool(self.prefix_state)

    @property
    def tokens(self) -> dict[Stack, list[Token]]:
        vocabulary, chat = self.model.vocabulary, self.experiment.chat
        tokens = {stack: label_input(vocabulary, ids) for stack, ids in self.token_ids.items()}
        if chat:
            roles = list_token_roles(vocabulary, chat, self.experiment.text)
            for token, role in zip(tokens["decoder"], roles, strict=False):  # the continuation has no role
                token["role"] = role
        return tokens

    @property
    def media(self) -> Media | None:
        """The file that the encoder read."""
        positions = find_media_positions(self.token_ids)
        return positions.media if positions else None

    @property
    def layouts(self) -> dict[Stack, PooledLayout]:
        """The geometry of the stack that reads media, if there is one."""
        positions = find_media_positions(self.token_ids)
        return {"encoder": positions.layout} if positions else {}

    @cached_property
    def token_counts(self) -> dict[Stack, int]:
        return count_tokens(self.token_ids)

    @cached_property
    def shapes(self) -> Shapes:
        """The name and shape of every tensor of this run."""
        return compute_tensor_shapes(self.config, self.token_counts)

    @property
    def nbytes(self) -> int:
        arrays = (*self.tensors.values(), *self.thumbnails.values(), *self.prefix_state.values())
        return (
            sum(array.nbytes for array in arrays)
            + self.plan.nbytes
            + sum(media.nbytes for media in self.experiment.list_uploads())
            + 4 * MAX_CACHED_LOGIT_ROWS * self.config.vocabulary
        )

    def get_decoder_ids(self) -> list[int]:
        if "decoder" not in self.token_ids:
            raise Refusal("needs_decoder", "This model is encoder-only. Choose a model that has a decoder.")
        return self.token_ids["decoder"]

    def check_position(self, position: int, stack: Stack | None = None) -> None:
        """Raise unless `position` exists in `stack`, by default the output stack."""
        check_index("position", position, self.token_counts[stack or self.output_stack])

    def check_output_position(self, position: int) -> None:
        """Raise unless the logits have a row at `position`."""
        check_index("position", position, self.output_row_count)

    def summarize(self) -> Summary:
        return summarize_run(self.model, self.experiment, self.token_ids, self.plan, self.tensor)

    def __getitem__(self, name: str) -> Array:
        return self.tensor(name)

    def tensor(self, name: str, head: int | None = None, rows: RowIndex = None) -> Array:
        """Return the tensor `name`, or only `head`, or only `rows` of its second-to-last axis.

        For `heads`, `logits` and `probs`, only the requested part is computed.
        """
        if name in self.tensors and head is None and rows is None:
            return self.tensors[name][0]
        self.get_shape(name, head, rows)
        heads, rows = slice(None) if head is None else head, slice(None) if rows is None else rows
        stage_name = get_stage_name(name)
        match get_part(name):
            case "logits":
                return self._compute_logits(rows)
            case "probs":
                return freeze_array(self._compute_probabilities(rows))
            case "heads":
                return freeze_array(self.compute_head_outputs(stage_name, self[f"{stage_name}.z"], heads, rows))
        value = self._get_whole_tensor(name)
        return value[heads, rows] if value.ndim == 3 else value[rows]

    def get_shape(self, name: str, head: int | None = None, rows: RowIndex = None) -> tuple[int, ...]:
        """Validate the arguments of `tensor`, and return the shape of its result."""
        if name not in self.shapes:
            if name in ("logits", "probs"):
                self.config.get_output_head()
            same_stage_names = [other for other in self.shapes if get_stage_name(other) == get_stage_name(name)]
            raise Refusal(
                "unknown_tensor",
                "This run has no tensor “{name}”. Valid names include: {names}.",
                name=name,
                names=same_stage_names or [*list(self.shapes)[:6], next(reversed(self.shapes))],
            )
        *head_axis, row_count, column_count = self.shapes[name]
        if head is not None:
            if not head_axis:
                raise build_no_head_axis_error(name)
            check_index("head", head, head_axis.pop())
        if isinstance(rows, int):
            check_index("position", rows, row_count)
            return (*head_axis, column_count)
        return (*head_axis, check_row_slice(rows or slice(None), row_count), column_count)

    def get_stage_tensors(self, stage_name: str, parts: Collection[str]) -> list[Array]:
        """Return `parts` of one stage, without the batch axis. The stage is rerun once unless all were recorded."""
        return [self._get_whole_tensor(f"{stage_name}.{part}") for part in parts]

    def create_kv_cache(self, past_length: int, capacity: int) -> KVCache:
        """Return a cache of the first `past_length` decoder tokens. It is valid only if `plan.allows_kv_cache`."""
        past = {}
        for sublayer in self.config.list_sublayers("decoder"):
            for name in (f"{sublayer.name}.k", f"{sublayer.name}.v") if sublayer.is_attention else ():
                if (tensor := self.prefix_state.get(name)) is None:
                    group_size = self.config.heads // self.config.kv_heads
                    tensor = self._get_whole_tensor(name)[None, ::group_size].copy(order="K")
                past[name] = tensor[:, :, :past_length] if sublayer.kind == "self_attn" else tensor
        return KVCache(capacity, past)

    def rerun_stage(self, stage_name: str, unmodified_name: str | None = None) -> Tensors:
        """Run one stage from its recorded inputs, omitting any interventions on the tensor `unmodified_name`."""
        hook = create_hook(item for item in self.plan.interventions if item.name != unmodified_name)
        _, tensors = run_with_cache(
            self.config,
            self.model.weights,
            self.inputs,
            hook,
            start_at=stage_name,
            stop_at=stage_name,
            cached_activations=self.tensors,
        )
        return tensors

    def compute_head_outputs(self, sublayer_name: str, z: Array, heads: int | slice, rows: int | slice) -> Array:
        """Return each head's addition to the stream: its `z` times its own rows of Wᴼ."""
        output_weight = self.model.weights[f"{sublayer_name}.out.weight"]
        head_weights = output_weight.reshape(self.config.heads, self.config.head_width, -1)[heads]
        if isinstance(rows, int):
            return (z[heads, rows : rows + 1] @ head_weights)[..., 0, :]
        return z[heads, rows] @ head_weights

    def has_logit_row(self, position: int) -> bool:
        return position in self._logit_row_cache

    def cache_logit_row(self, position: int, logits: Array) -> None:
        """Keep `logits`, [V], as those of `position`: several views request a row, and it costs a large product."""
        self._logit_row_cache[position] = freeze_array(logits)
        for old_position in list(self._logit_row_cache)[:-MAX_CACHED_LOGIT_ROWS]:
            self._logit_row_cache.pop(old_position, None)

    @cached_property
    def _stage_bytes(self) -> Counter[str]:
        """By stage name, the size of the tensors that the stage cache may hold."""
        byte_counts: Counter[str] = Counter()
        for name, shape in self.shapes.items():
            if get_part(name) != "heads":
                byte_counts[get_stage_name(name)] += 4 * math.prod(shape)
        return byte_counts

    def _get_whole_tensor(self, name: str) -> Array:
        """Return a tensor other than `heads`, `logits` and `probs`: recorded, cached, derived, or from a rerun."""
        if name in self.tensors:
            return self.tensors[name][0]
        stage_name = get_stage_name(name)
        cached = get_stage_entry(self, stage_name, self._stage_bytes[stage_name])
        if name not in cached:
            if is_derived_tensor(name):
                stack = self.output_stack if stage_name == "output" else get_stack(name)
                context = StackContext(self.config, self.model.weights, stack, self.inputs[stack])
                cached[name] = freeze_array(derive_tensor(name, context, self._get_whole_tensor))
            else:
                cached |= {other_name: value[0] for other_name, value in self.rerun_stage(stage_name).items()}
        return cached[name]

    def _compute_probabilities(self, rows: int | slice) -> Array:
        head = self.config.get_output_head()
        if head.is_rowwise:
            return head.compute_probabilities(self._compute_logits(rows))
        return head.compute_probabilities(self._compute_logits(slice(None)))[rows]

    def _compute_logits(self, rows: int | slice) -> Array:
        if isinstance(rows, int) and (logits := self._logit_row_cache.get(rows)) is not None:
            return logits
        output = self.output[: self.output_row_count][rows]
        logits = freeze_array(compute_logits(self.config, self.model.weights, output))
        if isinstance(rows, int):
            self.cache_logit_row(rows, logits)
        return logits
