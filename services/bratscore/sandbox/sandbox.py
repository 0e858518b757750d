"""One run of an image, within the phase's limits.

Files go in and out through the engine's API, and no folder of the host is mounted. So it makes
no difference whether this process is in a container, or what owner the entry gives its files.
"""

import logging
import math
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

from docker.errors import APIError, NotFound
from docker.types import DeviceRequest, LogConfig, Mount, Ulimit

from bratscore.contract import container_codes as codes
from bratscore.contract.container_rules import RunLimits, size_in_words
from bratscore.platform.streams import Member, write_tar
from bratscore.sandbox.archive import Image, Tick
from bratscore.sandbox.engine import Engine, EngineFailed, Labels
from bratscore.sandbox.output import collect
from scoring_core.findings import Finding, Refused

MAX_LOG_BYTES = 1024**2

# Without these, root cannot use the files that its own image gave to another user.
_KEPT_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER"]
_LOG_FILES = {"max-size": "4m", "max-file": "2"}
_POLL_SECONDS = 0.2
_GRACE_SECONDS = 3  # after the deadline, in which a live runner ends the container itself
_KILLED_STATUS = 137
_QUOTA_DRIVERS = ("overlay2", "zfs", "btrfs")  # the first only on XFS with project quotas
_NO_QUOTA = re.compile("storage-opt|quota")
_QUOTA_SPARE_BYTES = 64 * 1024**2  # so that an entry which fills its disk is seen to pass the limit
_MEASURING_SHARE = 0.2  # of the time, at most, for adding up the container's files
_IMAGE_AT_FAULT = re.compile(r"exec: |unable to find (user|group)|chdir to cwd|Cannot mkdir")

Limit = Literal["time", "memory", "disk"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Execution:
    """How one run of a container ended, and the end of what it printed."""

    started_at: datetime
    seconds: float
    exit_status: int
    killed_for: Limit | None
    log: bytes
    findings: list[Finding]


@dataclass(frozen=True)
class Sandbox:
    """An image that is loaded into the engine, ready to be run within `limits`."""

    engine: Engine
    image: Image
    loaded_id: str
    labels: Labels
    limits: RunLimits
    tick: Tick

    def run(self, input_tar: Iterable[bytes], limit_seconds: int, output: Path) -> Execution:
        """Run the image once on the tar's files, and write its `/output` to `output` as a zip.

        Raises `Refused` if the image's command cannot be started.
        """
        api = self.engine.api
        with ExitStack() as cleanup:
            volume = api.create_volume(driver="local", labels=dict(self.labels))["Name"]
            cleanup.callback(api.remove_volume, volume)
            try:
                self._fill(volume, input_tar)
                container = self._create_for_entry(volume)
                cleanup.callback(api.remove_container, container, v=True, force=True)
                folders = [Member(f"{name}/", mode=0o1777) for name in self.image.absent_folders]
                api.put_archive(container, "/", b"".join(write_tar(folders)))
                started_at = datetime.now(UTC)
                api.start(container)
            except APIError as error:
                if _IMAGE_AT_FAULT.search(cause := str(error.explanation)):
                    finding = codes.NOT_STARTED.at(
                        "the run", found=cause[-300:], expected="a start"
                    )
                    raise Refused([finding]) from error
                raise
            deadline = time.monotonic() + limit_seconds
            timer = partial(self._have_engine_kill, container, limit_seconds + _GRACE_SECONDS)
            threading.Thread(target=timer, daemon=True).start()
            killed_for = self._watch(container, deadline)
            ended = self._inspect(container, sized=False)
            killed_for = killed_for or self._limit_met(ended)
            status = ended["State"]["ExitCode"]
            findings = self._about_end(killed_for, status, limit_seconds)
            findings += collect(self._output(container), output, self.limits, self.tick)
            return Execution(
                started_at, _seconds_run(ended), status, killed_for, self._log(container), findings
            )

    def _fill(self, volume: str, input_tar: Iterable[bytes]) -> None:
        """Copy the inputs into the volume.

        The entry's own mount is read-only, so this goes through another container, which is never
        started.
        """

        def chunks() -> Iterator[bytes]:
            for chunk in input_tar:
                self.tick()
                yield chunk

        carrier = self._create(volume, read_only=False)
        try:
            self.engine.api.put_archive(carrier, "/input", chunks())
        finally:
            self.engine.api.remove_container(carrier, v=True, force=True)

    def _create_for_entry(self, volume: str) -> str:
        """Create the entry's container, with a disk quota if the engine has one.

        Only trying it can tell.
        """
        if (driver := self.engine.info["Driver"]) in _QUOTA_DRIVERS:
            shared_bytes = self.limits.image if driver == "btrfs" else 0  # it counts the image too
            quota_bytes = self.limits.disk + shared_bytes + _QUOTA_SPARE_BYTES
            try:
                return self._create(volume, read_only=True, quota_bytes=quota_bytes)
            except APIError as error:
                if not _NO_QUOTA.search(str(error.explanation)):
                    raise
        return self._create(volume, read_only=True)

    def _create(self, volume: str, *, read_only: bool, quota_bytes: int | None = None) -> str:
        engine, limits, gpus = self.engine, self.limits, self._gpus()
        cpus = limits.cpus and min(limits.cpus, engine.info["NCPU"])
        host = engine.api.create_host_config(
            mounts=[Mount("/input", volume, read_only=read_only, no_copy=True)],
            network_mode="none",
            ipc_mode="private",
            cap_drop=["ALL"],
            cap_add=_KEPT_CAPABILITIES,
            security_opt=["no-new-privileges"],
            mem_limit=limits.memory,
            memswap_limit=limits.memory,  # the same, so no swap
            oom_score_adj=1000,  # a host that runs out kills the entry first
            shm_size=limits.shared_memory,
            pids_limit=limits.processes,
            nano_cpus=round(cpus * 1e9) if cpus else None,
            ulimits=[
                Ulimit(name="fsize", soft=limits.disk, hard=limits.disk),
                Ulimit(name="core", soft=0, hard=0),
            ],
            log_config=LogConfig(type="json-file", config=_LOG_FILES),
            device_requests=gpus and [DeviceRequest(device_ids=gpus, capabilities=[["gpu"]])],
            runtime=engine.runtime or None,
            storage_opt={"size": str(quota_bytes)} if quota_bytes else None,
        )
        created = engine.api.create_container(
            self.loaded_id,
            host_config=host,
            labels=dict(self.labels),
            # CUDA images ask for every GPU, and NVIDIA's runtime obeys if it is the default.
            environment={"NVIDIA_VISIBLE_DEVICES": ",".join(gpus) or "void"},
            detach=True,
            stop_signal="SIGCONT",  # which does nothing: see `_have_engine_kill`
            use_config_proxy=False,  # a proxy's address may hold a password
        )
        return str(created["Id"])

    def _gpus(self) -> list[str]:
        wanted, at_hand = self.limits.gpus, self.engine.gpus
        if wanted and wanted > len(at_hand):
            raise EngineFailed(
                f"the phase gives {wanted} GPUs, and this machine names {len(at_hand)}"
            )
        return list(at_hand[:wanted])

    def _inspect(self, container: str, *, sized: bool) -> dict[str, Any]:
        api = self.engine.api  # whose own method cannot ask for the size
        url = f"{api.base_url}/v{api.api_version}/containers/{container}/json"
        response = api.get(url, params={"size": int(sized)}, timeout=api.timeout)
        if not response.ok:
            raise EngineFailed(response.text)
        return dict(response.json())

    def _have_engine_kill(self, container: str, after_seconds: int) -> None:
        """Make the deadline hold if this process dies. Returns when the container has ended.

        Asked to stop a container, the engine sends its stop signal, waits, and kills it. It goes on
        with that when the caller is gone.
        """
        try:
            with suppress(NotFound):
                self.engine.api.stop(container, timeout=after_seconds)
        except OSError as error:
            log.warning("the engine may not end the container at its deadline: %s", error)

    def _watch(self, container: str, deadline: float) -> Limit | None:
        """Waits for the end. The disk is measured, as most storage drivers have no quota."""
        measure_at = time.monotonic() + _POLL_SECONDS  # a new container has no files to add up
        while True:
            self.tick()
            self.engine.require_room()
            asked = time.monotonic()
            seen = self._inspect(container, sized=asked >= measure_at)
            if asked >= measure_at:
                measure_at = asked + (time.monotonic() - asked) / _MEASURING_SHARE
            if not seen["State"]["Running"]:
                was_killed = seen["State"]["ExitCode"] == _KILLED_STATUS
                is_late = time.monotonic() >= deadline + _GRACE_SECONDS
                return (self._limit_met(seen) or "time") if was_killed and is_late else None
            if seen.get("SizeRw", 0) >= self.limits.disk:
                return self._kill(container, "disk")
            if asked >= deadline:
                return self._kill(container, self._limit_met(seen) or "time")
            time.sleep(_POLL_SECONDS)

    def _kill(self, container: str, limit: Limit) -> Limit:
        try:
            self.engine.api.kill(container)
        except APIError as error:
            if error.status_code != 409:  # it has just ended by itself
                raise
        self.engine.api.wait(container, timeout=self.engine.api.timeout)
        return limit

    def _limit_met(self, seen: dict[str, Any]) -> Limit | None:
        """The kernel ends a process for its memory, or for a file as large as the disk limit."""
        if seen["State"]["OOMKilled"]:
            return "memory"
        if not seen["State"]["ExitCode"]:
            return None
        # Only now is the size asked for, since some storage drivers walk the whole image for it.
        is_full = self._inspect(seen["Id"], sized=True)["SizeRw"] >= self.limits.disk
        return "disk" if is_full else None

    def _about_end(self, limit: Limit | None, status: int, limit_seconds: int) -> list[Finding]:
        if limit:
            allowed = {
                "time": f"{limit_seconds:,} s",
                "memory": size_in_words(self.limits.memory),
                "disk": size_in_words(self.limits.disk),
            }
            found, expected = f"the limit of {limit} reached", f"less than {allowed[limit]}"
            return [codes.KILLED.at("the run", found=found, expected=expected)]
        crash = codes.CRASHED.at("the run", found=f"exit status {status}", expected="0")
        return [crash] if status else []

    def _output(self, container: str) -> Iterable[bytes]:
        with suppress(NotFound):  # it may have deleted the folder
            chunks: Iterable[bytes] = self.engine.api.get_archive(container, "/output")[0]
            return chunks
        return write_tar([])

    def _log(self, container: str) -> bytes:
        """The end of both streams, which is where a crash says why."""
        printed: bytes = self.engine.api.logs(container)
        return printed[-MAX_LOG_BYTES:]


def _seconds_run(ended: dict[str, Any]) -> float:
    """By the engine's clock, since we may see the end only after measuring the disk."""
    start, end = (datetime.fromisoformat(ended["State"][at]) for at in ("StartedAt", "FinishedAt"))
    return max(math.ceil((end - start).total_seconds() * 10), 1) / 10
