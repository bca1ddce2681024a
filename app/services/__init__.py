"""The state that requests share: models, caches and trainings. Nothing here depends on a web framework."""
