"""Chat templates, which turn a list of messages into the one text that a decoder reads."""
