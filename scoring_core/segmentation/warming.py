"""Loads the compiled kernels that a scheme needs, or compiles them on a new installation."""

from scoring_core.kernels import compiled, corners, dilation, distant
from scoring_core.segmentation import case  # noqa: F401  Forked processes then need not import it.
from scoring_core.segmentation.definition import Definition


def warm_up(definition: Definition) -> None:
    """Make ready every kernel that a pair of files can need under these rules."""
    modules = [] if definition.lesions.matching == "one_to_one" else [dilation]
    if modules or definition.hd95.form == "area_weighted":
        modules += [corners, distant]
    elif any("surface_dice" in metric.measure for metric in definition.metrics):
        modules += [corners]
    compiled.load(*compiled.COMMON, *(module.__name__ for module in modules))


if __name__ == "__main__":  # for an installation whose wheel brought no code for this machine
    compiled.load_all()
