"""The transcript of a speech model, aligned with its audio."""

from pydantic import Field, StrictInt

from streamglass.model import analysis
from streamglass.model.analysis.jobs import Job, JobProgress
from streamglass.model.analysis.speech_alignment import SpeechAlignment

from ...services.context import RequestContext
from ..declaration import EndpointGroup
from ..schemas import ExperimentRequest

group = EndpointGroup("Speech")


class AlignmentRequest(ExperimentRequest):
    head: tuple[StrictInt, StrictInt] | None = Field(
        None, description="One cross-attention head, as its block and index. Omitted: the alignment heads' mean."
    )


@group.declare_endpoint("POST", "/api/alignment", is_batched=True)
def align_transcript(body: AlignmentRequest, context: RequestContext) -> Job[SpeechAlignment, JobProgress]:
    """A speech model's greedy transcript, with each word's cross-attention over time."""
    return analysis.align_transcript(context.get_run(body.experiment), body.head)
