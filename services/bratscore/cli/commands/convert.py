"""`bratscore convert`."""

import re
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from bratscore.cli import options
from bratscore.cli.output import print_findings, printable, results
from bratscore.cli.outputs import check_new_folder
from bratscore.cli.progress import progress_bar
from scoring_core.findings import group_findings
from scoring_core.records import Convention

app = typer.Typer()


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(exists=True, help="A folder or archive of label maps.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the result.")],
    old: Annotated[
        Convention | None, typer.Option("--from", case_sensitive=False, help="The labels now.")
    ] = None,
    new: Annotated[
        Convention | None, typer.Option("--to", case_sensitive=False, help="The labels wanted.")
    ] = None,
    relabel: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="OLD=NEW", help="Your own choice for a label. Repeatable."),
    ] = None,
    grid_from: Annotated[
        Path | None, typer.Option(exists=True, help="Copy each case's grid from these images.")
    ] = None,
    reverse_axes: Annotated[
        bool, typer.Option("--reverse-axes", help="Turn z, y, x arrays to x, y, z first.")
    ] = False,
    channels: Annotated[
        str | None,
        typer.Option(metavar="TC,WT,ET", help="Merge channels of nested regions, in this order."),
    ] = None,
    jobs: options.Jobs = None,
) -> None:
    """Rewrite label maps under another label convention, or on their images' grid."""
    from scoring_core.inputs.sources import open_own
    from scoring_core.workflows.convert import Conversion, convert_source
    from scoring_core.workflows.score import specs_from_images

    if reverse_axes and not grid_from:
        raise typer.BadParameter("it needs --grid-from", param_hint="--reverse-axes")
    regions = _regions(channels, old, new)
    old = Convention.CURRENT if regions else old
    if not (old or new or relabel or grid_from):
        raise typer.BadParameter("give --from and --to, --map, --channels or --grid-from")
    check_new_folder(out, [source])
    conversion = Conversion(_mapping(old, new, relabel or []), reverse_axes, regions)
    with open_own(grid_from) if grid_from else nullcontext(None) as images:
        specs = specs_from_images(images.files) if images else None
    with progress_bar("Converting") as progress:
        count, findings = convert_source(source, out, conversion, specs, jobs, progress)
    print_findings(group_findings(findings))
    results.print(printable(f"Wrote {count:,} label maps to {out}"))


def _regions(
    channels: str | None, old: Convention | None, new: Convention | None
) -> tuple[str, ...]:
    from scoring_core.workflows.channels import REGION_LABELS

    if channels is None:
        return ()
    regions = tuple(channels.upper().replace(",", " ").split())
    if sorted(regions) != sorted(REGION_LABELS):
        raise typer.BadParameter("list TC, WT and ET in your order", param_hint="--channels")
    if old or not new:
        raise typer.BadParameter("it goes with --to, and without --from", param_hint="--channels")
    return regions


def _mapping(old: Convention | None, new: Convention | None, pairs: list[str]) -> dict[int, int]:
    from scoring_core.schemes.conventions import label_map

    if (old is None) != (new is None):
        raise typer.BadParameter("give both --from and --to")
    mapping = label_map(old, new) if old and new else {label: label for label in range(256)}
    chosen: dict[int, int] = {}
    for pair in pairs:
        match = re.fullmatch(r"\s*([0-9]{1,3})\s*=\s*([0-9]{1,3})\s*", pair)
        label, target = map(int, match.groups()) if match else (0, 0)
        if not 0 < label < 256 or target > 255 or chosen.setdefault(label, target) != target:
            problem = f"{pair!r} must map a label from 1 to 255, once, to one from 0 to 255"
            raise typer.BadParameter(problem, param_hint="--map")
    return mapping | chosen
