"""Keeping cloud clients on loopback. Without credentials they would ask an instance's metadata address."""

import contextlib
import os
import tempfile
from unittest import mock

from tests.remote.server import Server

_INHERITED = ("AWS_", "AZURE_", "GOOGLE_", "HF_", "GCE_", "BOTO_", "IDENTITY_", "MSI_")


@contextlib.contextmanager
def on_loopback():
    """An environment without credentials or proxies, whose metadata address is a server that must not be asked."""
    with tempfile.TemporaryDirectory() as home:
        asked, trap = [], Server(home)
        trap.verify_request = lambda request, address: asked.append(address)
        host = trap.url.removeprefix("http://")
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith(_INHERITED) and not name.lower().endswith("_proxy")
        }
        kept |= dict.fromkeys(
            ("AWS_METADATA_ENDPOINT", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "AZURE_MSI_ENDPOINT"), trap.url
        )
        kept |= dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"), host)
        kept |= {"HOME": home, "AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
        try:
            with mock.patch.dict(os.environ, kept, clear=True):
                yield
        finally:
            trap.stop()
    assert not asked, "a client asked the metadata address"
