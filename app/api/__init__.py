"""The API. `endpoints/` declares it, `dispatch.py` serves it without a server, and `routes/` serves it over HTTP."""
