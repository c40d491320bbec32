"""Where JAX batches are placed. The second of two host devices plays the GPU."""

import jax

import recio
from tests.helpers import run_script


def test_a_jitted_step_runs_on_jaxs_own_device(rec111):
    script = """
        import sys, jax, recio
        from recio import mx

        def loaders_arrays():
            batch = next(iter(recio.Loader(sys.argv[1], 4, framework="jax", dtype="bfloat16")))
            return [*batch, batch.mask, batch.lengths]

        def iterators_arrays():
            options = {"path_imgrec": sys.argv[1], "data_shape": (3, 8, 8), "batch_size": 4}
            batch = next(mx.io.ImageRecordIter(framework="jax", **options))
            return batch.data + batch.label

        step = jax.jit(lambda weight, arrays: weight + sum(array.sum() for array in arrays))
        first, second = jax.devices()
        for make in (loaders_arrays, iterators_arrays):
            with jax.default_device(second):
                assert step(1.0, make()).devices() == {second}
            assert step(jax.device_put(1.0, second), make()).devices() == {second}
    """
    run_script(script, rec111, env={"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"})


def test_jax_needs_no_cpu_backend(rec111, monkeypatch):
    """As under JAX_PLATFORMS=cuda."""

    def unknown_backend(*arguments, backend=None):
        raise RuntimeError(f"Unknown backend {backend}")

    monkeypatch.setattr(jax, "local_devices", unknown_backend)
    assert next(iter(recio.Loader(rec111, 3, framework="jax"))).labels.tolist() == [0, 1, 2]
