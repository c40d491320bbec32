"""Real JAX arrays from the stand-in: two of JAX's host devices play its GPUs."""

import contextlib
from unittest import mock

import jax

from tests.gpu.bed import cupy, stand_in

if stand_in:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 3)


@contextlib.contextmanager
def jax_backends():
    """Gives JAX's devices by backend, which may be changed on the stand-in."""
    if not stand_in:
        yield {jax.default_backend(): jax.local_devices()}
        return
    devices, own_streams = jax.devices(), {}
    backends = {"gpu": devices[:2], "cpu": devices[2:]}

    def local_devices(backend):
        if backend not in backends:
            raise RuntimeError(f"Unknown backend {backend}")
        return backends[backend]

    def from_dlpack(array):
        stream = own_streams.setdefault(array.device.id, cupy.cuda.Stream(non_blocking=True))
        return jax.device_put(array.get(stream=stream), devices[array.device.id])

    with (
        mock.patch.object(jax, "local_devices", local_devices),
        mock.patch.object(jax.dlpack, "from_dlpack", from_dlpack),
    ):
        yield backends
