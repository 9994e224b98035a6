import re
import tempfile
import threading
from itertools import cycle, islice
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml

from app import service_version
from app.settings import Settings
from tests.corpus import ROOT, as_json, check_outcome, sample
from tests.support import free_port, program, running, serving, wait_until
from tiling_client import Client
from tiling_core.model.arith import MIB

MANIFESTS = {
    path.stem: yaml.safe_load(path.read_text())
    for path in (ROOT / "deploy/kubernetes").glob("*.yaml")
}


@pytest.mark.parametrize("name", ["deployment", "service", "autoscaler"])
def test_manifests_fit_the_kubernetes_schema(name):
    version = kubernetes_validate.latest_version()
    kubernetes_validate.validate(MANIFESTS[name], version, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(MANIFESTS[name] | {"spec": {"typo": 1}}, version, strict=True)


def test_the_files_agree_with_each_other():
    deployment, compose = (
        MANIFESTS["deployment"],
        yaml.safe_load((ROOT / "deploy/compose.yaml").read_text()),
    )
    pod = deployment["spec"]["template"]
    assert MANIFESTS["service"]["spec"]["selector"] == pod["metadata"]["labels"]
    assert (
        MANIFESTS["autoscaler"]["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    )
    images = {pod["spec"]["containers"][0]["image"], compose["services"]["tiling"]["image"]}
    assert images == {f"ascend-tiling:{service_version()}"}


def test_the_limits_agree_with_the_services():
    settings, site = Settings(), (ROOT / "deploy/nginx.conf").read_text()
    nginx = {name: int(n) for name, n in re.findall(r"^ *(\w+) (\d+)[sm];", site, re.MULTILINE)}
    assert nginx["client_max_body_size"] * MIB > settings.max_batch_bytes
    assert nginx["client_header_timeout"] == settings.request_seconds
    waits = ("client_body_timeout", "send_timeout", "proxy_read_timeout")
    assert min(nginx[name] for name in waits) >= settings.batch_idle_seconds

    page = (ROOT / "docs/deploy.md").read_text()
    budget = dict(re.findall(r"^\| (\w+).* \| (\d+) MiB \|$", page, re.MULTILINE))
    total = int(budget.pop("total"))
    assert sum(map(int, budget.values())) == total
    assert int(budget["batches"]) * MIB == settings.max_batches * settings.max_batch_bytes
    assert int(budget["bodies"]) * MIB == settings.max_buffered_bytes
    compose = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]["tiling"]
    (container,) = MANIFESTS["deployment"]["spec"]["template"]["spec"]["containers"]
    for owner in (compose["deploy"], container):
        assert int(owner["resources"]["limits"]["memory"].rstrip("Mi")) >= total


def nginx_command(folder, port, replicas):
    site = (ROOT / "deploy/nginx.conf").read_text()
    site = site.replace(
        "server tiling:8000;", "".join(f"server 127.0.0.1:{r.port};" for r in replicas)
    )
    site = site.replace("listen 8080;", f"listen 127.0.0.1:{port};")
    paths = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    # Started by root, nginx works as another user, who must reach its temporary files.
    folder.chmod(0o755)
    (folder / "nginx.conf").write_text(
        f"daemon off; pid pid; events {{}} http {{ {paths}\n{site} }}"
    )
    return [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]


def test_a_replica_killed_in_the_middle_of_a_run_loses_no_answer():
    vectors = list(islice(cycle(sample()), 20_000))
    halfway, port = threading.Event(), free_port()

    def kill_the_replica_that_is_answering(replicas):
        def is_busy(replica):
            return httpx.post(f"{replica.url}/batch").status_code == 503

        def try_to_kill():
            for replica in filter(is_busy, replicas):
                replica.process.kill()
                return True
            return False

        halfway.wait()
        wait_until(try_to_kill)

    with (
        serving(max_batches=1) as first,
        serving(max_batches=1) as second,
        tempfile.TemporaryDirectory() as folder,
    ):
        command = nginx_command(Path(folder), port, (first, second))
        killer = threading.Thread(
            target=kill_the_replica_that_is_answering, args=([first, second],), daemon=True
        )
        with running(command, port) as nginx, Client(nginx.url) as client:
            killer.start()
            sent = (
                {"id": n, "op": v["op"], "request": v["request"]} for n, v in enumerate(vectors)
            )
            for index, (vector, answer) in enumerate(zip(vectors, client.batch(sent), strict=True)):
                assert answer.index == answer.id == index
                check_outcome(vector, as_json(answer.result or answer.error))
                if index == 7000:
                    halfway.set()
            assert {first.process.poll(), second.process.poll()} == {None, -9}
            assert "upstream" in nginx.log.read_text()
