"""The chores that a worker process repeats beside its jobs, each in a thread of its own."""

import logging
import threading
from collections.abc import Callable

from bratscore.domain.leaderboard.stored import catch_up_boards
from bratscore.domain.submissions.deletion import expire_uploads
from bratscore.platform.runtime import OUTAGES, Runtime
from bratscore.platform.scratch import remove_abandoned
from bratscore.worker.slot import Slot
from bratscore.worker.sweeper import anything_to_mend, discard_abandoned, sweep, take_back_lapsed

_SWEEP_SECONDS = 1.0
_HOST_SECONDS = 5.0
_BOARD_SECONDS = 60.0
_EXPIRY_SECONDS = 3600.0

log = logging.getLogger(__name__)


def start_housekeeping(slot: Slot) -> None:
    """Start the chores. They end when the slot is closed."""
    runtime = slot.runtime
    for chore, seconds in (
        (slot.heartbeat.beat, slot.heartbeat.interval_seconds),
        (slot.send_missed_jobs, _SWEEP_SECONDS),
        (slot.work_while_broker_is_away, _SWEEP_SECONDS),
        (lambda: _mend(slot), _SWEEP_SECONDS),
        (lambda: _tend_host(runtime), _HOST_SECONDS),
        (lambda: catch_up_boards(runtime.database), _BOARD_SECONDS),
        (lambda: expire_uploads(runtime.database), _EXPIRY_SECONDS),
    ):
        threading.Thread(target=_repeat, args=(chore, seconds, slot.closed), daemon=True).start()


def _repeat(chore: Callable[[], None], seconds: float, closed: threading.Event) -> None:
    while not closed.is_set():
        try:
            chore()
        except OUTAGES:
            pass  # the heartbeat logs it
        except BaseException:  # a panic in compiled code is no Exception
            log.exception("housekeeping raised")
        closed.wait(seconds)


def _mend(slot: Slot) -> None:
    if not anything_to_mend(slot.runtime):
        return
    # While the database was away nobody could renew a lease, so all get time to do it now.
    if slot.heartbeat.is_steady():
        take_back_lapsed(slot.runtime)
    # Nor could the API keep its uploads, which it does twice in this time.
    if slot.heartbeat.seconds_in_touch() > slot.runtime.settings.upload_idle_seconds:
        discard_abandoned(slot.runtime)
    sweep(slot.runtime)


def _tend_host(runtime: Runtime) -> None:
    if heartbeat_file := runtime.settings.heartbeat_file:
        heartbeat_file.touch()
    remove_abandoned(runtime.scratch_root)
