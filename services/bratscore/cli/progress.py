"""A progress bar on standard error, drawn only on a terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from bratscore.cli.output import errors

_REDRAW_SECONDS = 0.1


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the number done and the number in all."""
    if not errors.is_terminal:
        yield lambda done, total: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (title, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # No drawing thread: a process forked while it held a lock would hang.
    with Progress(*columns, console=errors.console(), auto_refresh=False, transient=True) as bar:
        task, drawn_at = bar.add_task(title, total=None), 0.0

        def report(done: int, total: int) -> None:
            nonlocal drawn_at
            bar.update(task, completed=done, total=total)
            if done == total or time.monotonic() - drawn_at > _REDRAW_SECONDS:
                bar.refresh()
                drawn_at = time.monotonic()

        yield report


@contextmanager
def steps_bar() -> Iterator[Callable[[str, float], None]]:
    """Gives a function to call with what is being done and its share. Each step gets a new bar."""
    with ExitStack() as stack:
        current: dict[str, Callable[[int, int], None]] = {}

        def report(doing: str, share: float) -> None:
            if doing not in current:
                stack.close()
                current.clear()
                current[doing] = stack.enter_context(progress_bar(doing.capitalize()))
            current[doing](round(100 * share), 100)

        yield report
