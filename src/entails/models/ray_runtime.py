"""Running another runtime's batches on a Ray cluster."""

import atexit
import logging
import os
import shutil
import site
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entails._errors import ModelError, first_line, missing_extra
from entails._progress import log
from entails.models.batching import Inputs
from entails.models.runner import Runtime

_TASKS_PER_WORKER = 4
_RETRIES = 3
_MODELS_KEPT = 3

_loaded: dict[str, Runtime] = {}


class RayRuntime:
    """The model goes to the workers through Ray's object store, so they need entails but no model files.

    The work is tasks, not actors: Ray runs a task again if its worker dies, and two models can share the workers.
    """

    def __init__(self, local: Runtime, address: str | bool) -> None:
        self._ray = ray = _connect(address)
        self.name, self.token_budget = local.name, local.token_budget
        resource = "GPU" if local.name == "torch-cuda" else "CPU"
        self.workers = int(ray.cluster_resources().get(resource, 0))
        if not self.workers:
            raise ModelError(f"The Ray cluster has no {resource}. Add workers to it, or choose another --device.")
        self._key, self._stored = uuid.uuid4().hex, ray.put(local)
        # Without max_calls, Ray would start a new process for every task on a GPU.
        self._task = ray.remote(num_cpus=1, num_gpus=int(resource == "GPU"), max_retries=_RETRIES, max_calls=0)(
            _outputs
        )

    def outputs(self, batches: Sequence[Inputs]) -> list[NDArray[np.float32]]:
        size = -(-len(batches) // (_TASKS_PER_WORKER * self.workers))
        # Inside a list, the reference is passed as it is, and the model is not unpacked for every task.
        tasks = [
            self._task.remote(self._key, [self._stored], batches[at : at + size]) for at in range(0, len(batches), size)
        ]
        try:
            return [np.array(output) for part in self._ray.get(tasks) for output in part]
        except self._ray.exceptions.RayError as error:
            raise ModelError(
                f"The Ray cluster could not run the model ({first_line(getattr(error, 'cause', None) or error)}). "
                "Check that every node is up and has this version of entails, then run the same command again."
            ) from error


def _outputs(key: str, stored: list[Any], batches: Sequence[Inputs]) -> list[NDArray[np.float32]]:
    import ray

    if key not in _loaded:
        if len(_loaded) >= _MODELS_KEPT:
            del _loaded[next(iter(_loaded))]
        _loaded[key] = ray.get(stored[0])
    return _loaded[key].outputs([{name: np.array(ids) for name, ids in inputs.items()} for inputs in batches])


def _connect(address: str | bool) -> Any:
    starts_one = address == "local" or (address is True and not os.environ.get("RAY_ADDRESS"))
    with _private_environment() if starts_one else nullcontext():
        try:
            import ray
        except ImportError:
            raise missing_extra("--ray", "ray") from None
        if ray.is_initialized():
            return ray
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        try:
            if starts_one:
                log.info("Starting Ray on this machine.")
                ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **quiet)
            else:
                ray.init(None if address is True else address, **quiet)
        except (OSError, RuntimeError, ValueError) as error:
            raise ModelError(
                f"Ray cannot be reached ({first_line(error)}). Check the address, or drop --ray."
            ) from error
    return ray


@contextmanager
def _private_environment() -> Iterator[None]:
    """Keep a cluster that starts here on loopback, and silent.

    Even with usage statistics off, Ray asks the cloud providers' metadata addresses where it runs, unless it finds a
    cluster config in the home folder. So its processes get a home of their own that has one.
    """
    home = tempfile.mkdtemp(prefix="entails-ray-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    wanted = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this means loopback on every system
        "PYTHONUSERBASE": site.getuserbase(),
        "HOME": home,
        "USERPROFILE": home,
    }
    before = {name: os.environ.pop(name) for name in wanted if name in os.environ}
    os.environ.update(wanted)
    try:
        yield
    finally:
        for name in wanted:
            os.environ.pop(name, None)
        os.environ.update(before)
