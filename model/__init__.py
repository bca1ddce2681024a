"""The Streamglass engine: one recorded NumPy forward pass for encoders, decoders and encoder-decoders.

>>> from streamglass.model import load
>>> load("lesson").run("la casa roja")["encoder.0.self_attn.pattern"].shape
(2, 3, 3)
"""

from .errors import Refusal
from .experiments.schemas import Ablation, Chat, ChatMessage, Edit, Experiment, NeuronSwitch, OtherText, Patch, Steering
from .model import Model
from .registry.loading import load
from .runs.run import Run
from .transformer.config import Config

__all__ = [
    "Ablation",
    "Chat",
    "ChatMessage",
    "Config",
    "Edit",
    "Experiment",
    "Model",
    "NeuronSwitch",
    "OtherText",
    "Patch",
    "Refusal",
    "Run",
    "Steering",
    "load",
]
