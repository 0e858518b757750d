import importlib
import pkgutil
from types import ModuleType

import typer


def add_commands(app: typer.Typer, package: ModuleType) -> None:
    """Add the commands of each module in the package that has an `app`."""
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if commands := getattr(importlib.import_module(found.name), "app", None):
            app.add_typer(commands)
