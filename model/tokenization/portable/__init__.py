"""The part of the `tokenizers` library that the engine calls on a native checkpoint, in pure Python.

A static site's worker imports it as `tokenizers`, which has no build for Pyodide, so it imports nothing outside this
package. `../portability.py` compares the two for each model of a site.
"""

from . import decoders, models, normalizers, patterns, pre_tokenizers, processors
from .patterns import Regex
from .tokenizer import AddedToken, Encoding, Tokenizer

trainers = None  # `builders.py` imports the name, and only the recipes use it

__all__ = [
    "AddedToken",
    "Encoding",
    "Regex",
    "Tokenizer",
    "decoders",
    "models",
    "normalizers",
    "patterns",
    "pre_tokenizers",
    "processors",
    "trainers",
]
