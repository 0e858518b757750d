"""A typed client of the REST API. Imports neither NumPy nor the server."""

from bratscore.client.api import Client
from bratscore.client.errors import ApiError, ClientError, WrongCall

__all__ = ["ApiError", "Client", "ClientError", "WrongCall"]
