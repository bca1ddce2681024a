"""The HTTP infrastructure that routes share: middleware, access control, dependencies and responses."""
