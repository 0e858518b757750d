"""Repeats a request that is safe to repeat, for as long as its fault may pass."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import httpx

from bratscore.client.errors import ApiError

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")

PATIENCE_SECONDS = 600

_BROKEN = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)

log = logging.getLogger(__name__)


def may_pass(error: BaseException) -> bool:
    """Whether the same request may succeed later without any change."""
    if not isinstance(error, ApiError):
        return isinstance(error, _BROKEN) and "[SSL: CERTIFICATE_VERIFY_FAILED" not in str(error)
    # A proxy gives no code. Any other code belongs to a quota, which a pause does not mend.
    throttled = error.status == 429 and error.code in ("", "too-many-requests")
    overtaken_or_cut = error.code in ("conflict", "wrong-offset", "broken-off")
    return throttled or overtaken_or_cut or error.status in (408, 502, 503, 504)


@dataclass(frozen=True)
class RetryPolicy:
    """Tries again for `seconds` from the first failure, and tells `say` of each new try."""

    seconds: float = PATIENCE_SECONDS
    say: Callable[[str], None] = field(default=log.warning)

    def run(self, attempt: Callable[[], T]) -> T:
        """The result of the first try that succeeds. Raises the error of the last one."""
        try:
            return attempt()
        except Exception as error:
            if self.seconds <= 0 or not may_pass(error):
                raise
            first_errors = [error]
        from tenacity import Retrying, retry_if_exception  # Most commands never need it.

        deadline = time.monotonic() + self.seconds

        def go_on() -> T:
            if first_errors:  # Tenacity must see the first failure too, to pause after it.
                raise first_errors.pop()
            return attempt()

        def too_late(state: "RetryCallState") -> bool:
            return time.monotonic() + state.upcoming_sleep > deadline

        return Retrying(
            retry=retry_if_exception(may_pass),
            wait=_pause_seconds,
            stop=too_late,
            before_sleep=self._announce,
            sleep=time.sleep,
            reraise=True,
        )(go_on)

    def _announce(self, state: "RetryCallState") -> None:
        cause = str(_error(state)).rstrip(".") or "The connection broke"
        self.say(f"{cause}. Next try in {state.upcoming_sleep:.0f} s.")


def _error(state: "RetryCallState") -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _pause_seconds(state: "RetryCallState") -> float:
    from tenacity import wait_random_exponential

    # The pauses are random, so that not every team returns at the same moment.
    error, backoff = _error(state), wait_random_exponential(min=0.5, max=20)
    return max(error.retry_after_seconds if isinstance(error, ApiError) else 0, backoff(state))
