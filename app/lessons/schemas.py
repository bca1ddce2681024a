"""A parsed lesson, as the API serializes it."""

from typing import Annotated, Literal, TypedDict

from pydantic import GetPydanticSchema

from streamglass.model import Experiment

from .file_format import ClaimBasis, FigureEndpoint, JsonObject, NumberStyle, SceneControl, SceneLayout, SourceTopic
from .markup import MarkupNode

# A validated experiment with only the fields that the file sets.
ExperimentFields = Annotated[JsonObject, GetPydanticSchema(lambda _, handler: handler(Experiment))]
ClaimRelation = Literal["==", "!=", "<", ">", "~", "in"]


class LessonClaim(TypedDict):
    """`left relation factor * right`, or `left relation factor` if `right` is null."""

    text: str
    left: str
    relation: ClaimRelation
    right: str | None
    factor: float


class SceneState(TypedDict):
    run: ExperimentFields
    select: JsonObject


class LessonPanel(SceneState):
    """A view with its own experiment and selection."""

    view: str


class LessonTry(SceneState):
    """The state after a `try:` link is activated."""

    show: list[str] | None


class LessonFigure(TypedDict):
    """The value at the path `read` in the response of the endpoint `ask`."""

    ask: FigureEndpoint
    fields: JsonObject
    after: str | None
    run: ExperimentFields
    read: str
    style: NumberStyle


class LessonScene(SceneState):
    show: list[str | LessonPanel]
    layout: SceneLayout
    controls: list[SceneControl]
    clicks: int
    tries: dict[str, LessonTry]
    figures: dict[str, LessonFigure]
    claims: list[LessonClaim]
    basis: ClaimBasis | None
    code: SourceTopic | None


class LessonChoice(TypedDict):
    text: list[MarkupNode]
    right: bool


class LessonStep(TypedDict):
    title: str
    line: int
    prose: list[MarkupNode]
    choices: list[LessonChoice]  # a step with choices is a question
    outcome: list[MarkupNode]  # shown after the learner activates a try or selects a choice
    scene: LessonScene | None


class Lesson(TypedDict):
    title: str
    about: list[MarkupNode]
    names: JsonObject
    steps: list[LessonStep]
