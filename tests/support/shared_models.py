"""Models that tests only read. GPT-2 takes about 2 s to load, so a process loads it once."""

from functools import cache

from streamglass.model import load


@cache
def load_gpt2():
    return load("gpt2")


def load_shared_model(model_id):
    """Only GPT-2 is cached, because `make parity` would otherwise keep every catalog model in memory."""
    return load_gpt2() if model_id == "gpt2" else load(model_id)
