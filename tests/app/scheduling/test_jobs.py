import json
from contextlib import ExitStack

import pytest

from streamglass.app.scheduling.jobs import JobStream
from streamglass.model import Refusal


def run_job(error=None):
    yield None
    yield {"done": 1}
    if error:
        raise error
    return 7


def create_stream(job, events):
    resources = ExitStack()
    resources.callback(events.append, "released")
    return JobStream(job, resources)


@pytest.mark.parametrize(
    ("error", "expected_code"), [(None, None), (Refusal("example", "Example."), "example"), (KeyError(), "job_failed")]
)
def test_job_stream_releases_resources_before_last_line(error, expected_code):
    events = []
    for line in create_stream(run_job(error), events):
        events.append(json.loads(line))
    *earlier_events, last_line = events
    assert earlier_events == [{"done": 1}, "released"]
    assert last_line["error"]["code"] == expected_code if error else last_line == {"result": 7}


@pytest.mark.parametrize("step_count", [0, 1])
def test_job_stream_releases_resources_when_closed_early(step_count):
    events, job = [], run_job()
    with create_stream(job, events) as stream:
        for _ in range(step_count):
            stream.execute_step()
    assert events == ["released"]
    assert job.gi_frame is None


def test_job_stream_reports_failed_release_instead_of_result():
    def fail_to_save():
        raise Refusal("cannot_write", "The disk is full.")

    resources = ExitStack()
    resources.callback(fail_to_save)
    *_, last_line = JobStream(run_job(), resources)
    assert json.loads(last_line)["error"]["code"] == "cannot_write"
