"""A typed client of the REST API. Imports neither NumPy nor the server."""
