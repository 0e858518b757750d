"""The metadata of every table, for migrations and backups."""

import importlib
from pathlib import Path

from bratscore.database.columns import Base

for _models in sorted(Path(__file__).parents[1].glob("*/models.py")):
    importlib.import_module(f"bratscore.{_models.parent.name}.models")

metadata = Base.metadata
