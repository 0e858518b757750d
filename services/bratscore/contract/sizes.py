"""The size of a request, and sizes as messages write them. Using these imports no model."""

# Teams in one decision, or people in one table. Each request is one transaction, for which all
# other writers to an embedded service wait.
MAX_AT_ONCE = 500

_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB")


def format_size(size_bytes: float) -> str:
    """Three digits and a binary unit, such as `1.5 GiB`."""
    power = 0
    while size_bytes >= 1000 and power < len(_UNITS) - 1:
        size_bytes, power = size_bytes / 1024, power + 1
    return f"{size_bytes:.3g} {_UNITS[power]}"
