"""The course, the glossary, custom lesson files, and the source code that lessons show."""

from typing import TypedDict

from pydantic import Field

from streamglass.model import Experiment, Refusal
from streamglass.model.experiments.schemas import StrictModel

from ...core.errors import build_invalid_field_error
from ...i18n.languages import SOURCE_LANGUAGE, get_translations
from ...lessons import course
from ...lessons.file_format import JsonObject, SourceTopic
from ...lessons.limits import find_unserializable_values
from ...lessons.parser import decode_lesson_file, parse_lesson
from ...lessons.recordings import TrainingRecording, read_recording
from ...lessons.schemas import Lesson
from ...lessons.source_code import TopicSource, describe_topic
from ...lessons.writer import append_step
from ...services.context import RequestContext
from ..declaration import EndpointGroup
from ..schemas import ExperimentRequest

group = EndpointGroup("Lessons")


class LanguageRequest(StrictModel):
    language: str = Field(SOURCE_LANGUAGE, description="A language code. An unknown code selects English.")


class LessonRequest(LanguageRequest):
    slug: str
    example_language: str = Field("", description="The language of the texts that the models read. Empty: `language`.")


class AppendStepRequest(StrictModel):
    source: str = Field("", description="The text of the lesson file. Empty: a new file is created.")
    lesson_title: str = Field("My lesson", min_length=1, max_length=200, description="The title of a new file.")
    title: str = Field(min_length=1, max_length=200, description="The title of the step.")
    caption: str = Field("", max_length=4000, description="Plain text. A blank line starts a paragraph.")
    experiment: Experiment
    selection: JsonObject = Field({})


class TopicRequest(ExperimentRequest):
    topic: SourceTopic


class ParsedLessonFile(TypedDict):
    source: str
    lesson: Lesson


@group.declare_endpoint("GET", "/api/lessons", is_metadata=True)
def list_lessons(body: LanguageRequest, context: RequestContext) -> list[course.LessonSummary]:
    """The bundled lessons, then those of `--lessons`, in order."""
    return context.services.course.list_summaries(get_translations(body.language))


@group.declare_endpoint("GET", "/api/lessons/{slug}", is_metadata=True)
def get_lesson(body: LessonRequest, context: RequestContext) -> Lesson:
    """One lesson. Each step has its prose as markup trees, and its scene."""
    example_translations = get_translations(body.example_language) if body.example_language else None
    return context.services.course.load_lesson(body.slug, get_translations(body.language), example_translations)


@group.declare_endpoint("GET", "/api/glossary", is_metadata=True)
def get_glossary(body: LanguageRequest, context: RequestContext) -> course.Glossary:
    """The definition of each term, by id."""
    return course.load_glossary(get_translations(body.language))


@group.declare_endpoint("GET", "/api/recording", is_metadata=True)
def get_recording(body: LanguageRequest, context: RequestContext) -> TrainingRecording:
    """A recorded training on the sample text of `language`, to replay if training is disabled or at capacity."""
    return read_recording(body.language)


@group.declare_endpoint("POST", "/api/lesson-file")
def parse_lesson_file(body: bytes, context: RequestContext) -> ParsedLessonFile:
    """Parse the body as a lesson file. The server stores nothing."""
    source = decode_lesson_file(body)
    return {"source": source, "lesson": parse_lesson(source, course.get_term_ids())}


@group.declare_endpoint("POST", "/api/lesson-file/step")
def append_lesson_step(body: AppendStepRequest, context: RequestContext) -> ParsedLessonFile:
    """Append a step with the given scene and caption to a lesson file, and parse the result."""
    if body.experiment.list_uploads():
        raise Refusal("upload_in_lesson", "A lesson cannot carry an uploaded picture or sound. Use a bundled sample.")
    for path, reason in find_unserializable_values(dict(body) | {"experiment": body.experiment.model_dump()}):
        raise build_invalid_field_error(".".join(map(str, path)), reason)
    run = body.experiment.model_dump(mode="json", exclude_defaults=True)
    source = append_step(body.source, body.lesson_title, body.title, body.caption, run, body.selection)
    return parse_lesson_file(source.encode(), context)


@group.declare_endpoint("POST", "/api/source")
def get_topic_source(body: TopicRequest, context: RequestContext) -> TopicSource:
    """A topic's equations for this run, as MathML trees, and the highlighted Python functions that compute it."""
    return describe_topic(body.topic, context.get_run(body.experiment).config)
