"""Images and audio clips: their identity, their decoding and their conversion to an input encoder's features."""
