"""Deleting objects is a job, so that it still happens after a crash or an outage."""

from bratscore.work.attempt import Attempt


def discard(attempt: Attempt) -> None:
    attempt.step("deleting objects", limit_seconds=600)
    attempt.runtime.store.delete_prefix(attempt.lease.payload["prefix"])
    with attempt.complete():
        pass
