"""Experiments: their schemas, their encoding as token ids, and the model data that they run on."""
