"""The API over HTTP: a generated route for each endpoint, and the routes that exist only over HTTP."""
