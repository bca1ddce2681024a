"""The sizes and preprocessing values of each kind of media input, and the meaning of its positions."""

from .audio import AudioSettings
from .image import ImageSettings

type MediaSettings = ImageSettings | AudioSettings
