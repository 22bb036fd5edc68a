import http.server
import os
import signal
import threading

import numpy as np
import pytest
from animals import LABELLED
from helpers import NLI_MODEL, OBVIOUS

import entails
from entails.models import ray_runtime

TEXTS = [f"{row['premise']} {number}" for number, row in enumerate(LABELLED)]


@pytest.fixture(scope="module")
def web_requests():
    """A proxy of our own, which takes every web request of Ray's processes and passes none on."""
    seen = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            seen.append(self.raw_requestline)
            return False

    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}", seen
        proxy.shutdown()


@pytest.fixture(scope="module")
def cluster(web_requests):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            patch.setenv(name, web_requests[0])
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, "127.0.0.1,localhost")
        patch.delenv("ORT_DISABLE_TELEMETRY", raising=False)  # a worker must set it for itself
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2}')
        ray = ray_runtime._connect("local")
    yield ray
    ray.shutdown()


def test_two_workers_give_the_vectors_of_one_process_though_one_is_killed(cluster, tiny_vectors, tmp_path, monkeypatch):
    marker = tmp_path / "killed"

    def dying_once(*arguments):
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            (marker.parent / f"worker-{os.getpid()}").touch()
            return ray_runtime._outputs(*arguments)  # in a worker, this is the real one
        os.kill(os.getpid(), signal.SIGKILL)
        return None

    monkeypatch.setattr(ray_runtime, "_outputs", dying_once)
    remote, local = (entails.load_vectors(tiny_vectors, cache=False, ray=flag).encode(TEXTS) for flag in (True, False))
    np.testing.assert_allclose(remote, local, atol=1e-5)
    assert (cluster.cluster_resources()["CPU"], marker.exists()) == (2, True)
    assert not (tmp_path / f"worker-{os.getpid()}").exists()


def test_pairs_are_judged_on_the_cluster(cluster, cli, write, monkeypatch):
    sent, original = [], ray_runtime.RayRuntime.outputs
    monkeypatch.setattr(ray_runtime.RayRuntime, "outputs", lambda *arguments: sent.append(1) or original(*arguments))
    command = [write("pairs.jsonl", OBVIOUS), "--model", NLI_MODEL, "--no-cache"]
    local = cli("predict", *command).rows
    assert not sent
    assert cli("predict", "--ray", *command).rows == [pytest.approx(row) for row in local]
    assert sent


def test_the_cluster_stays_on_loopback_and_sends_nothing_out(cluster, web_requests):
    assert [node["NodeManagerAddress"] for node in cluster.nodes()] == ["127.0.0.1"]
    assert web_requests[1] == []
