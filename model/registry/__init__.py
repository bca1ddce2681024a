"""The models that are available by id: the built-in models, the catalog, and any other Hugging Face model."""
