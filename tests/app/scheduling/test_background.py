from contextlib import ExitStack

import pytest

from streamglass.app.scheduling import background
from streamglass.app.scheduling.background import BackgroundJob, BackgroundJobRegistry
from streamglass.app.scheduling.jobs import JobStream
from streamglass.app.scheduling.tasks import JobStep
from tests.app.helpers import wait_until


def run_job(registry, job_id, execute_step=JobStep.execute):
    job, stream = BackgroundJob(None, "session"), JobStream((line for line in [{"done": 1}, None]), ExitStack())
    registry.start_job(job_id, job, stream, execute_step)
    wait_until(lambda: not job.is_running)
    assert stream.is_closed
    return job


@pytest.mark.parametrize(
    ("limit", "value", "expected_ids"), [("MAX_RETAINED_BYTES", 60, ["c", "b"]), ("RETENTION_SECONDS", -1, [])]
)
def test_registry_discards_oldest_finished_jobs(monkeypatch, limit, value, expected_ids):
    monkeypatch.setattr(background, limit, value)
    registry = BackgroundJobRegistry()
    for job_id in "abc":
        assert run_job(registry, job_id).read_output(0) == ([b'{"done":1}\n', b'{"result":null}\n'], None)
    assert list(registry.list_jobs("session")) == expected_ids


def test_job_reports_failure_of_its_step_executor():
    def raise_panic(step):
        raise BaseException

    [line] = run_job(BackgroundJobRegistry(), "a", raise_panic).read_output(0).lines
    assert b'"job_failed"' in line
