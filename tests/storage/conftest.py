"""A real S3 server on loopback: SeaweedFS, which checks signatures. Its telemetry is off."""

import contextlib
import json
import shutil
import socket
import subprocess
import time

import boto3
import pytest

from tests.remote.loopback import on_loopback

KEYS = {"aws_access_key_id": "tester", "aws_secret_access_key": "not-a-secret"}


def free_ports(count):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Weed:
    """One of its processes, which is ready when it listens on `port`."""

    def __init__(self, folder, port, *arguments):
        self._folder, self._port, self._arguments = folder, port, [*arguments, "-ip.bind=127.0.0.1"]
        self.url = f"http://127.0.0.1:{port}"
        self.start()

    def start(self):
        assert shutil.which("weed"), "these tests need SeaweedFS; `make test-storage` installs it with micromamba"
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(["weed", *self._arguments], cwd=self._folder, stdout=log, stderr=log)
        while self._process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", self._port)):
                    return
            time.sleep(0.05)
        raise RuntimeError((self._folder / "log").read_text()[-2000:])

    def kill(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture(autouse=True)
def loopback():
    with on_loopback():
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The S3 gateway is a process of its own, so that it can restart quickly."""
    folder, names = tmp_path_factory.mktemp("seaweedfs"), ("master", "volume", "filer", "s3")
    ports = dict(zip([f"{name}.port{kind}" for name in names for kind in ("", ".grpc")], free_ports(8), strict=True))
    s3_port, s3_grpc_port = ports.pop("s3.port"), ports.pop("s3.port.grpc")
    credentials = [dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))]
    (folder / "s3.json").write_text(
        json.dumps({"identities": [{"name": "a", "credentials": credentials, "actions": ["Admin"]}]})
    )
    with on_loopback(), contextlib.ExitStack() as running:
        store = ["server", "-filer", "-dir=.", "-ip=127.0.0.1", "-master.telemetry=false", "-filer.localSocket=filer"]
        store += [
            "-master.volumeSizeLimitMB=500",
            "-volume.max=30",
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        running.callback(Weed(folder, ports["filer.port"], *store).kill)
        gateway = ["s3", "-config=s3.json", f"-port={s3_port}", f"-port.grpc={s3_grpc_port}", "-port.iceberg=0"]
        gateway += ["-localSocket=s3", f"-filer=127.0.0.1:{ports['filer.port']}.{ports['filer.port.grpc']}"]
        running.callback((server := Weed(folder, s3_port, *gateway)).kill)
        yield server


@pytest.fixture
def upload(server):
    client = boto3.Session(**KEYS, region_name="us-east-1").client("s3", endpoint_url=server.url)
    if not client.list_buckets()["Buckets"]:
        client.create_bucket(Bucket="bucket")

    def upload(folder, prefix):
        for path in folder.iterdir():
            client.put_object(Bucket="bucket", Key=f"{prefix}/{path.name}", Body=path.read_bytes())

    yield upload
    for each in client.list_objects_v2(Bucket="bucket").get("Contents", []):
        client.delete_object(Bucket="bucket", Key=each["Key"])
    client.close()


@pytest.fixture
def keys(server, monkeypatch):
    for name, value in (KEYS | {"aws_endpoint_url": server.url}).items():
        monkeypatch.setenv(name.upper(), value)
