"""An experiment is a model id, a text and interventions. The field names are JSON keys of the API and share links."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from ..media.files import MEDIA_ID_PATTERN, Media, MediaReference, open_media
from ..tokenization.chat.template import MessageRole
from ..transformer.config import MaskType

AblationMode = Literal["zero", "mean"]

INPUT_FIELDS = ("text", "media", "language", "target", "chat", "continuation")  # the others are interventions


def _validate_media(value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> str:
    """Python may pass a `Path` or bytes, which JSON cannot hold. A server's context maps an id to its `Media`."""
    if isinstance(value, MediaReference | Path | bytes):
        return open_media(value)
    name = validate(value)
    return MediaReference.from_media(info.context(name)) if info.context and MEDIA_ID_PATTERN.fullmatch(name) else name


LanguageCode = Annotated[str, Field(max_length=16)]
MediaName = Annotated[str, Field(max_length=64), WrapValidator(_validate_media)]


class StrictModel(BaseModel):
    """An immutable model that rejects unknown fields, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Ablation(StrictModel):
    """The ablation of one head or of a whole sublayer, at every position."""

    station: str = Field(description="A sublayer's name, such as `decoder.0.self_attn`.")
    head: StrictInt | None = Field(None, description="The head whose `z` is replaced. Omitted: the whole `write`.")
    mode: AblationMode = Field("zero", description="Replace with zeros, or with the mean over the reference texts.")


class NeuronSwitch(StrictModel):
    """A factor on one FFN neuron's activation, at every position."""

    station: str = Field(description="An FFN sublayer's name, such as `decoder.0.ffn`.")
    neuron: StrictInt = Field(description="The neuron's index.")
    scale: float = Field(0.0, ge=-100, le=100, description="The factor on its activation. 0 ablates the neuron.")


class ChatMessage(StrictModel):
    """One earlier turn of a chat."""

    role: MessageRole = Field(description="The message's author.")
    content: str = Field(description="The message's text.")


class Chat(StrictModel):
    """The messages before the user's last one. The model's chat template turns all of them into one text."""

    system: str | None = Field(None, description="The system message. Omitted: the template's default, if any.")
    history: tuple[ChatMessage, ...] = Field((), description="The earlier turns, oldest first.")


def add_empty_text(fields: dict[str, Any]) -> dict[str, Any]:
    return fields if fields.get("media") is None else {"text": "", **fields}


class InputModel(StrictModel):
    """Its subclasses have a `text`, which is required unless they are given `media`."""

    @model_validator(mode="before")
    @classmethod
    def complete_fields(cls, fields: Any) -> Any:
        return add_empty_text(fields) if isinstance(fields, dict) else fields


class OtherText(InputModel):
    """A second input for the same model. It always runs without interventions."""

    text: str = Field(
        description="The input text. With `media`, it is empty and may be omitted.", examples=["me gusta el gato"]
    )
    target: str | None = Field(None, description="An encoder-decoder's decoder input, after its start token.")
    chat: Chat | None = Field(None, description="The messages before `text`. Omitted: the experiment's `chat`.")
    media: MediaName | None = Field(None, description="A sample's name or an upload's id, in place of `text`.")
    language: LanguageCode | None = Field(None, description="The spoken language, such as `es`. Omitted: detected.")


class Patch(StrictModel):
    """An activation patch: a stream, a sublayer's `write` or a head's `z`, copied from the run of another text."""

    source: OtherText = Field(description="The text to copy from.")
    name: str = Field(description="A tensor name that ends in `.stream`, `.write` or `.z`.")
    head: StrictInt | None = Field(None, description="One head of a `z` tensor. Omitted: all heads.")
    position: StrictInt | None = Field(None, description="The position to overwrite. Omitted: all aligned positions.")
    source_position: StrictInt | None = Field(None, description="The position to read. Omitted: the aligned position.")


class Edit(StrictModel):
    """The specification of a ROME edit: a rank-one update of one FFN that changes the model's answer to a prompt."""

    prompt: str = Field(description="A text that elicits the fact.", examples=["The Eiffel Tower is in"])
    subject: str = Field(description="The substring of `prompt` that the fact is about.", examples=["Eiffel Tower"])
    answer: str = Field(description="The text that the edited model should output.", examples=["Rome"])
    station: str | None = Field(None, description="The FFN sublayer to edit. Omitted: that of block `blocks // 4`.")


class Steering(StrictModel):
    """A steering vector: a stream at the last token, averaged over `positive`, minus the same over `negative`."""

    name: str = Field(description="A tensor name that ends in `.stream`.", examples=["decoder.0.ffn.stream"])
    positive: tuple[str, ...] = Field(description="The texts to steer toward.", examples=[["la casa roja"]])
    negative: tuple[str, ...] = Field(description="The texts to steer away from.", examples=[["me gusta"]])
    scale: float = Field(
        1.0, ge=-100, le=100, description="The factor on the vector, which is added at every position."
    )
    token: Literal["last", "first"] = Field(
        "last", description="The token at which each text is read. A sequence classifier's head reads the first."
    )


class Experiment(InputModel):
    """A text for a model, with any interventions."""

    model_config = ConfigDict(polymorphic_serialization=True)  # a subclass's fields are part of a response's cache key

    model: str = Field(description="A model's id.", examples=["lesson"])
    text: str = Field(
        description="The input text. With `media`, it is empty and may be omitted.", examples=["me gusta la casa roja"]
    )
    media: MediaName | None = Field(None, description="A sample's name or an upload's id, in place of `text`.")
    language: LanguageCode | None = Field(None, description="The spoken language, such as `es`. Omitted: detected.")
    target: str | None = Field(None, description="An encoder-decoder's decoder input, after its start token.")
    chat: Chat | None = Field(None, description="Applies the model's chat template, with `text` as the last message.")
    continuation: tuple[StrictInt, ...] = Field((), description="Token ids appended to the decoder input.")
    masks: dict[str, MaskType] = Field({}, description="Self-attention masks by block name, such as `decoder.1`.")
    ablations: tuple[Ablation, ...] = Field((), description="Heads and sublayers to ablate jointly.")
    neurons: tuple[NeuronSwitch, ...] = Field((), description="Neuron activations to scale.")
    patches: tuple[Patch, ...] = Field((), description="Activations to copy from the runs of other texts.")
    edits: tuple[Edit, ...] = Field((), description="ROME edits to apply.")
    steering: tuple[Steering, ...] = Field((), description="Vectors to add to residual streams.")
    covered: tuple[StrictInt, ...] = Field((), description="The positions of the patches of a picture to cover.")
    positions: StrictBool = Field(True, description="False removes the position encoding.")
    scaling: StrictBool = Field(True, description="False omits the division of attention scores by √d_head.")

    @property
    def taps(self) -> Mapping[str, Callable[[Any], Any]]:
        """Hooks by tensor name. JSON cannot hold a function, so only the notebook widget's subclass has any."""
        return {}

    @property
    def baseline(self) -> Experiment:
        """The same input with no interventions."""
        return Experiment(model=self.model, **{name: getattr(self, name) for name in INPUT_FIELDS})

    def list_uploads(self) -> list[Media]:
        """Return the distinct files that this experiment holds, which exclude the samples."""
        names = [self.media, *(patch.source.media for patch in self.patches)]
        return list({name: name.media for name in names if isinstance(name, MediaReference)}.values())

    def resolve_source(self, source: OtherText) -> OtherText:
        """Return `source` with this experiment's `chat` and `language`, unless it has its own."""
        return source.model_copy(
            update={"chat": source.chat or self.chat, "language": source.language or self.language}
        )

    def build_source_experiment(self, source: OtherText) -> Experiment:
        """Return the experiment that runs `source` on the same model, with no interventions."""
        return Experiment(model=self.model, **dict(self.resolve_source(source)))
