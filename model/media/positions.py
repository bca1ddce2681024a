"""The input of a stack that reads media, in the form of a list of token ids."""

from ..kernels.arrays import Array
from ..tokenization.vocabulary import Token
from ..transformer.input_layout import PooledLayout, pool_layout
from ..transformer.inputs import FeatureSequence
from ..transformer.media_settings import MediaSettings
from .files import Media


class MediaPositions(FeatureSequence):
    """The ids are the positions, 0 to T - 1, for every file. Two instances are equal only if their files are."""

    def __init__(self, media: Media, settings: MediaSettings) -> None:
        features = media.read_features(settings)
        super().__init__(range(settings.position_count))
        self.media, self.settings = media, settings
        self.features: Array = features.values
        self.layout: PooledLayout = pool_layout(settings.build_layout(features.content_count))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MediaPositions) and (self.media.id, self.settings) == (other.media.id, other.settings)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return f"MediaPositions({self.media.id}, {len(self)})"

    def label_positions(self) -> list[Token]:
        """A position that is no part of the media, such as [CLS], is a special token."""
        tokens: list[Token] = [{"id": position, "text": self.settings.label_position(position)} for position in self]
        for token in tokens[: self.layout["start"]]:
            token["special"] = True
        return tokens
