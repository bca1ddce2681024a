"""The services of one process, and their shares of the `memory` setting."""

from collections.abc import Callable

from streamglass.model.media.files import Media

from ..core.sessions import Session
from ..core.settings import BYTES_PER_GB, Settings
from ..lessons.course import Course
from ..scheduling.background import BackgroundJobRegistry
from ..scheduling.limits import MemoryBudget
from .media_store import MediaStore
from .model_cache import ModelCache
from .model_registry import ModelRegistry
from .run_cache import RunCache
from .trained_models import TrainedModelStore
from .trainings import TrainingManager

# The remaining 10% is for Python, its libraries, and the engine's own bounded caches.
MODEL_MEMORY_FRACTION = 0.55
CACHE_MEMORY_FRACTION = 0.1
WORKER_MEMORY_FRACTION = 0.15
JOB_MEMORY_FRACTION = 0.1
MAX_MEDIA_CACHE_FRACTION = 0.5  # of the cache's share. Runs use what the uploads do not
MAX_DECODING_MEMORY_FRACTION = 0.25  # for one picture at a time, for about a second. It is not reserved
MIN_WORKER_BYTES = 160e6  # one batch, or GPT-2 on 512 tokens
LARGE_RUNS_PER_WORKER = 64  # a worker serves about 30 learners on GPT-2, each with a run and its baseline
MIN_SMALL_JOB_BYTES = 40_000_000  # GPT-2 on 95 tokens

type RegistryFactory = Callable[[Settings, TrainedModelStore, ModelCache], ModelRegistry]


def compute_max_workers(settings: Settings) -> int:
    """Return the number of workers that fit in their share of the memory."""
    return int(WORKER_MEMORY_FRACTION * (settings.memory * BYTES_PER_GB) // MIN_WORKER_BYTES)


def compute_max_model_bytes(settings: Settings) -> int:
    return int(MODEL_MEMORY_FRACTION * (settings.memory * BYTES_PER_GB))


class Services:
    """`worker_count` is the number of threads that execute requests concurrently."""

    def __init__(
        self, settings: Settings, worker_count: int = 1, create_registry: RegistryFactory = ModelRegistry
    ) -> None:
        memory_bytes = settings.memory * BYTES_PER_GB
        self.settings = settings
        self.downloads = BackgroundJobRegistry[None]()  # by model id
        self.run_cache = RunCache(
            max_bytes=int(CACHE_MEMORY_FRACTION * memory_bytes),
            max_run_bytes=int(WORKER_MEMORY_FRACTION * memory_bytes / worker_count),
            max_large_run_count=LARGE_RUNS_PER_WORKER * worker_count,
            worker_count=worker_count,
        )
        self.media = MediaStore(int(MAX_MEDIA_CACHE_FRACTION * CACHE_MEMORY_FRACTION * memory_bytes))
        job_bytes = int(JOB_MEMORY_FRACTION * memory_bytes)
        self.job_memory = MemoryBudget(job_bytes, max_small_bytes=max(job_bytes // 4, MIN_SMALL_JOB_BYTES))
        self.trained_models = TrainedModelStore(settings.data)
        self.trainings = TrainingManager(
            self.trained_models, self.job_memory, quota_bytes=int(settings.quota * BYTES_PER_GB)
        )
        self.model_cache = ModelCache(compute_max_model_bytes(settings), on_evict=self.run_cache.evict_model)
        self.models = create_registry(settings, self.trained_models, self.model_cache)
        self.course = Course(settings.lessons)
        self.course.check_experiments(
            lambda experiment, is_required: self.models.check_model(str(experiment["model"]), is_required)
        )

    def add_media(self, media: Media, session: Session) -> None:
        media.check_decoding_memory(int(MAX_DECODING_MEMORY_FRACTION * self.settings.memory * BYTES_PER_GB))
        self.media.add_media(media, session)
        self.run_cache.set_reserved_bytes(self.media.nbytes)
