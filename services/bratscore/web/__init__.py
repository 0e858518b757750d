"""The web pages: the functions behind REST, rendered as HTML."""
