"""Checking that a model's weights fit in memory, before they are downloaded or loaded."""

from ..errors import LimitExceededError

BYTES_PER_GB = 10**9
BYTES_PER_PARAMETER = 4


def check_server_memory(model_id: str, parameter_count: int, max_bytes: int) -> None:
    """`max_bytes` is the models' share of `--memory`."""
    if (weight_bytes := BYTES_PER_PARAMETER * parameter_count) > max_bytes:
        raise LimitExceededError(
            "model_too_large",
            "{model} requires {needed} GB, and this server's limit for models is {room} GB. "
            "Start it with a larger --memory.",
            model=model_id,
            needed=round(weight_bytes / BYTES_PER_GB, 2),
            room=round(max_bytes / BYTES_PER_GB, 2),
        )


def check_machine_memory(model_id: str, parameter_count: int) -> None:
    import psutil  # a static site lacks it

    if (weight_bytes := BYTES_PER_PARAMETER * parameter_count) > (max_bytes := psutil.virtual_memory().total):
        raise LimitExceededError(
            "memory_too_small",
            "{model} requires {needed} GB in float32, and this machine has {available} GB. Choose a smaller model.",
            model=model_id,
            needed=round(weight_bytes / BYTES_PER_GB, 2),
            available=round(max_bytes / BYTES_PER_GB, 2),
        )
