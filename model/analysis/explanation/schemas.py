"""The result of `explain`: one type per operation. Each docstring gives the formula of `value`."""

from typing import Literal, NotRequired, TypedDict

from ...kernels.arrays import JsonVector
from ...kernels.ops import Activation
from ...tokenization.vocabulary import Token
from ..weights import ArrayKind

type AxisIndex = list[int | None]  # None for the axis that is read whole

InterventionCause = Literal["ablation", "cover", "neuron", "patch", "tap"]
InputRole = Literal[
    "row",
    "column",
    "bias",
    "gain",
    "input",
    "partner",
    "scores",
    "mask",
    "heads",
    "gate",
    "up",
    "residual",
    "write",
    "token",
    "position",
    "type",
    "entry",
]


class HeadView(TypedDict):
    """The same elements within one head's matrix, which `/api/weights` and `/api/images` select with `head`."""

    name: str
    head: int
    index: AxisIndex


class OperationInput(TypedDict):
    kind: ArrayKind
    name: str
    index: AxisIndex
    values: JsonVector | float
    role: InputRole
    top_index: list[int]  # `index`, with the whole axis set to the element that contributes most
    head_view: NotRequired[HeadView]


class ExplanationBase(TypedDict):
    value: float
    inputs: list[OperationInput]
    top_input: int | None  # the item of `inputs` at which a walk continues; None if no input is a tensor
    token: NotRequired[Token]  # the vocabulary entry of a logit, a probability or a token embedding


class DotProductTerms(TypedDict):
    products: JsonVector  # row[i] · column[i]
    dot: float  # their sum
    bias: float  # 0 if there is none


class LinearExplanation(ExplanationBase, DotProductTerms):
    """dot + bias"""

    operation: Literal["linear"]


class ScaledDotExplanation(ExplanationBase, DotProductTerms):
    """dot · scale + bias"""

    operation: Literal["scaled_dot"]
    scale: float


class EditTerm(TypedDict):
    key: JsonVector
    key_dot: float  # row · key
    delta: float
    term: float  # key_dot · delta


class EditedLinearExplanation(ExplanationBase, DotProductTerms):
    """dot + bias + the term of each ROME edit"""

    operation: Literal["edited_linear"]
    edits: list[EditTerm]


class ElementwiseExplanation(ExplanationBase):
    """add: the sum of the inputs. gate: their product. copy: the only input."""

    operation: Literal["add", "gate", "copy"]


class HeadSumExplanation(ExplanationBase):
    """total + bias, where total is the sum over the heads"""

    operation: Literal["head_sum"]
    total: float
    bias: float


class ScaleExplanation(ExplanationBase):
    """input · scale"""

    operation: Literal["scale"]
    scale: float


class ActivationExplanation(ExplanationBase):
    """activation(input)"""

    operation: Literal["activation"]
    activation: Activation | Literal["sigmoid"]


class ScaledNeuronExplanation(ExplanationBase):
    """unscaled · scale, where unscaled is activation(input), or gate · up if `activation` is null"""

    operation: Literal["scaled_neuron"]
    activation: Activation | None
    unscaled: float
    scale: float


class NormExplanation(ExplanationBase):
    """normalized · gain + bias, where normalized = (element - mean) / std and std = √(variance + eps)"""

    operation: Literal["norm"]
    norm: Literal["layer", "rms"]
    element: float
    mean: float  # 0 in RMSNorm
    variance: float  # the mean square in RMSNorm
    eps: float
    std: float
    normalized: float
    gain: float
    bias: float


class SoftmaxTerm(TypedDict):
    index: int
    score: float
    exponential: float
    probability: float
    token: NotRequired[Token]


class SoftmaxExplanation(ExplanationBase):
    """exponential / total, where exponential = exp(score - largest), or 0 unless allowed"""

    operation: Literal["softmax"]
    score: float
    allowed: bool
    largest: float
    exponential: float
    total: float
    exponentials: JsonVector | None  # None for an output probability
    top_terms: list[SoftmaxTerm]


class RopeExplanation(ExplanationBase):
    """amplitude · (input · cos + partner_sign · partner · sin), of angle = position · frequency"""

    operation: Literal["rope"]
    position: int
    frequency: float
    unscaled_frequency: float  # before any RoPE scaling
    amplitude: float  # 1 except in YaRN
    angle: float
    cos: float
    sin: float
    partner_sign: int
    products: list[float]  # the two terms, each times `amplitude`


class LookupExplanation(ExplanationBase):
    """entry · scale"""

    operation: Literal["lookup"]
    scale: float
    offset: int | None  # key position - query position, which selects T5's bucket


class PixelExplanation(ExplanationBase):
    """(byte · scale - mean) / std, where byte is one channel of the pixel (x, y) of the resized picture"""

    operation: Literal["pixel"]
    x: int
    y: int
    channel: int  # 0 to 2: red, green, blue
    byte: int
    scale: float
    mean: float
    std: float


class SinusoidExplanation(ExplanationBase):
    """function(angle), where angle = position · frequency"""

    operation: Literal["sinusoid"]
    function: Literal["sin", "cos"]
    position: int
    frequency: float
    angle: float


class LogMelExplanation(ExplanationBase):
    """(log10(energy) + 4) / 4 of one mel band in one frame, and at least the clip's largest such value minus 2"""

    operation: Literal["log_mel"]
    seconds: float  # the frame's center
    frequency: float  # the band's center, in Hz


class WindowExplanation(ExplanationBase):
    """The only input, which is in a neighboring row. If that row does not exist, 0 with no input."""

    operation: Literal["window"]


class AlibiExplanation(ExplanationBase):
    """-slope · distance"""

    operation: Literal["alibi"]
    slope: float
    distance: int


class MaskExplanation(ExplanationBase):
    """1, or 0 if the mask is causal and the key follows the query or is at least `window` tokens before it"""

    operation: Literal["mask"]
    causal: bool
    window: int | None


class SteeredExplanation(ExplanationBase):
    """unsteered.value + the term of each steering vector. `inputs` are those of `unsteered`."""

    operation: Literal["steered"]
    unsteered: ElementwiseExplanation | NormExplanation
    terms: list[float]


class InterventionExplanation(ExplanationBase):
    """The experiment replaced the value."""

    operation: Literal["intervention"]
    cause: InterventionCause
    source_position: int | None  # the row that a patch copied


type Explanation = (
    LinearExplanation
    | ScaledDotExplanation
    | EditedLinearExplanation
    | ElementwiseExplanation
    | HeadSumExplanation
    | ScaleExplanation
    | ActivationExplanation
    | ScaledNeuronExplanation
    | NormExplanation
    | SoftmaxExplanation
    | RopeExplanation
    | LookupExplanation
    | PixelExplanation
    | SinusoidExplanation
    | LogMelExplanation
    | WindowExplanation
    | AlibiExplanation
    | MaskExplanation
    | SteeredExplanation
    | InterventionExplanation
)
