"""Settings, errors, serialization and sessions. Nothing here depends on a web framework."""
