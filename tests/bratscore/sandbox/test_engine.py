"""What the engine does by itself, and what other kinds of engine answer."""

import itertools
import os
import subprocess
import sys
import time
import uuid
from contextlib import closing

import pytest

from bratscore.contract.container_rules import RunLimits
from bratscore.platform.streams import write_tar
from bratscore.sandbox import engine as engines
from bratscore.sandbox import sandbox as sandboxes
from bratscore.sandbox.archive import read_image
from bratscore.sandbox.engine import ATTEMPT_LABEL, OWNER_LABEL, Engine, EngineFailed
from bratscore.sandbox.sandbox import Sandbox
from tests.support.entries import LIMITS, busybox_layer, configuration, saved
from tests.support.needs import ROOT, docker
from tests.support.servers import wait_for

RUN_LIMITS = RunLimits(**LIMITS)


def nothing():
    pass


@pytest.fixture
def engine():
    docker()
    with closing(Engine()) as connected:
        yield connected


@pytest.fixture
def labels():
    return {OWNER_LABEL: "check", ATTEMPT_LABEL: uuid.uuid4().hex}


def image_of(script, folder):
    layers = [busybox_layer()]
    archive = saved(layers, configuration(layers, Cmd=["/bin/sh", "-c", script]))
    return read_image([archive], folder, RUN_LIMITS, nothing)


def test_the_engine_ends_a_container_whose_runner_does_nothing(
    engine, labels, tmp_path, monkeypatch
):
    monkeypatch.setattr(sandboxes, "_GRACE_SECONDS", 0)
    image = image_of("trap '' TERM INT; sleep 600", tmp_path)
    running = {"label": f"{ATTEMPT_LABEL}={labels[ATTEMPT_LABEL]}", "status": "running"}

    def hang_while_it_runs():
        wait_for(lambda: not engine.api.containers(filters=running), what="the engine's kill")

    with engine.loaded(image, labels, nothing) as loaded_id:
        sandbox = Sandbox(engine, image, loaded_id, labels, RUN_LIMITS, hang_while_it_runs)
        ran = sandbox.run(write_tar([]), 1, tmp_path / "output.zip")

    assert (ran.killed_for, ran.exit_status) == ("time", 137)


def test_the_engines_kill_is_seen_between_two_measurements_of_the_disk(
    engine, labels, tmp_path, monkeypatch
):
    """Measuring a large image takes so long that most polls go without."""
    monkeypatch.setattr(sandboxes, "_GRACE_SECONDS", 0)
    monkeypatch.setattr(sandboxes, "_MEASURING_SHARE", 1e-9)
    image, polls = image_of("trap '' TERM INT; sleep 600", tmp_path), itertools.count()
    running = {"label": f"{ATTEMPT_LABEL}={labels[ATTEMPT_LABEL]}", "status": "running"}

    def hang_at_the_third_poll():
        if next(polls) == 2:
            wait_for(lambda: not engine.api.containers(filters=running), what="the engine's kill")

    with engine.loaded(image, labels, nothing) as loaded_id:
        sandbox = Sandbox(engine, image, loaded_id, labels, RUN_LIMITS, hang_at_the_third_poll)
        ran = sandbox.run([], 2, tmp_path / "output.zip")

    assert (ran.killed_for, ran.exit_status) == ("time", 137)


def test_a_run_is_not_charged_for_the_time_until_its_end_is_seen(engine, labels, tmp_path):
    image, ended = image_of("true", tmp_path), []
    running = {"label": f"{ATTEMPT_LABEL}={labels[ATTEMPT_LABEL]}", "status": "running"}

    def see_the_end_late():
        if not ended:
            wait_for(lambda: not engine.api.containers(filters=running), what="the end")
            ended.append(time.time())
            time.sleep(0.5)

    with engine.loaded(image, labels, nothing) as loaded_id:
        sandbox = Sandbox(engine, image, loaded_id, labels, RUN_LIMITS, see_the_end_late)
        ran = sandbox.run([], 60, tmp_path / "output.zip")

    assert 0 < ran.seconds <= ended[0] - ran.started_at.timestamp() + 0.1


def test_the_deadline_holds_after_the_runner_has_died(engine, labels, tmp_path):
    image = image_of("sleep 600", tmp_path)
    runner = f"""
import os, sys, time, types
from tests.bratscore.sandbox.test_engine import *
sandboxes._GRACE_SECONDS = 0
image, die = types.SimpleNamespace(absent_folders=[]), lambda: time.sleep(1) or os._exit(9)
Sandbox._fill = lambda *_: None
Sandbox(Engine(), image, sys.argv[1], {labels}, RUN_LIMITS, die).run([], 3, None)
"""
    ours = {"label": f"{ATTEMPT_LABEL}={labels[ATTEMPT_LABEL]}"}
    with engine.loaded(image, labels, nothing) as loaded_id:
        assert subprocess.run([sys.executable, "-c", runner, loaded_id], cwd=ROOT).returncode == 9
        wait_for(lambda: not engine.api.containers(filters=ours), what="the engine's kill")
        (container,) = engine.api.containers(all=True, filters=ours)
        assert container["Status"].startswith("Exited (137)")


def test_a_quota_is_asked_for_and_an_engine_without_one_still_runs(engine, labels, tmp_path):
    image, asked, configure = image_of("echo done", tmp_path), [], engine.api.create_host_config

    def watched(**options):
        asked.append(options["storage_opt"])
        return configure(**options)

    engine.api.create_host_config, engine.info["Driver"] = watched, "overlay2"
    with engine.loaded(image, labels, nothing) as loaded_id:
        sandbox = Sandbox(engine, image, loaded_id, labels, RUN_LIMITS, nothing)
        assert sandbox.run(write_tar([]), 60, tmp_path / "output.zip").log == b"done\n"

    (quota,) = filter(None, asked)
    assert int(quota["size"]) > RUN_LIMITS.disk


def test_an_image_that_was_loaded_but_not_unpacked_is_the_engines_fault(engine, labels, tmp_path):
    """These are the answers of the containerd image store, which this engine may not have."""
    lines = ["Loaded image ID: sha256:1\n", "Error unpacking image : no space left on device\n"]
    engine.api.load_image = lambda *_, **__: [{"stream": line} for line in lines]
    loading = engine.loaded(image_of("true", tmp_path), labels, nothing)
    with pytest.raises(EngineFailed, match="no space left"), loading:
        pass


def test_the_disk_of_the_containerd_image_store_is_watched(engine, tmp_path, monkeypatch):
    (root := tmp_path / "containerd").mkdir()
    (tmp_path / "config.toml").write_text(f'version = 2\nroot = "{root}"\n')
    monkeypatch.setattr(engines, "_CONTAINERD_CONFIG", tmp_path / "config.toml")
    status = [["driver-type", "io.containerd.snapshotter.v1"]]
    engine.info |= {"DockerRootDir": str(tmp_path), "DriverStatus": status}
    statvfs, full = os.statvfs, os.statvfs_result([0] * 10)
    monkeypatch.setattr(os, "statvfs", lambda path: full if path == str(root) else statvfs(path))

    with pytest.raises(EngineFailed, match=f"nearly full, at {root}"):
        engine.require_room()
