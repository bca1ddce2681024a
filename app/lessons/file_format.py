"""The schemas of a lesson file's YAML blocks. Their field names are the keys of format 1."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue, StrictBool, StrictInt

from streamglass.model.experiments.schemas import StrictModel

FORMAT_VERSION = 1

Identifier = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
JsonObject = dict[str, JsonValue]

# Only read-only endpoints: an untrusted file must not start a training or a download.
FigureEndpoint = Literal[
    "run", "model", "tensor", "next", "loss", "lens", "leak", "station", "attention", "cell", "sampling", "generate",
    "parameters", "compare", "heads", "neurons", "neighbours", "edit", "positions", "cost", "recording", "explain",
    "merges", "circuit", "circuit/edge", "alignment",
]  # fmt: skip
SourceTopic = Literal[
    "embed", "station", "self_attn", "cross_attn", "ffn", "softmax", "output", "sampling", "loss",
    "sinusoids", "alibi", "rope", "parameters", "cost",
]  # fmt: skip
NumberStyle = Literal["number", "whole", "fixed", "precise", "compact", "percent", "shape"]
SceneLayout = Literal["beside", "rows", "even"]
SceneControl = Literal["text", "generate", "switches"]
ClaimBasis = Literal["construction", "research", "measured"]


class LessonSettings(StrictModel):
    """The `lesson` block. `examples` are translated with the prose, and `names` are not."""

    format: StrictInt
    run: JsonObject = Field({})
    examples: dict[Identifier, str] = Field({}, max_length=40)
    names: dict[Identifier, JsonValue] = Field({}, max_length=40)


class SceneOverrides(StrictModel):
    """Fields that override those of the experiment and of the selection. Null removes a field."""

    run: JsonObject = Field({})
    select: JsonObject = Field({})


class PanelSettings(SceneOverrides):
    """A view with its own experiment and selection."""

    view: Identifier


class TrySettings(SceneOverrides):
    """The overrides that a `try:` link applies."""

    show: list[Identifier] | None = Field(None, max_length=3)


class FigureSettings(StrictModel):
    """One value of one API response, which the prose and the claims can reference."""

    ask: FigureEndpoint = "run"
    fields: JsonObject = Field({}, alias="with")
    after: Identifier | None = None
    run: JsonObject = Field({})
    read: str
    style: NumberStyle = Field("number", alias="as")


class SceneSettings(SceneOverrides):
    """A step's `scene` block."""

    show: list[Identifier | PanelSettings] = Field([], max_length=3)
    layout: SceneLayout = "beside"
    controls: list[SceneControl] = Field([])
    clicks: StrictInt = Field(0, ge=0, le=12)  # the number of presentation-remote presses that generate a token
    tries: dict[Identifier, TrySettings] = Field({}, max_length=12)
    figures: dict[Identifier, FigureSettings] = Field({}, max_length=20)
    claims: list[str] = Field([], max_length=20)
    basis: ClaimBasis | None = None
    code: SourceTopic | None = None
    literal: StrictBool = Field(False, exclude=True)  # disables `$name` substitution in this block
