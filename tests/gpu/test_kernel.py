"""The kernel. `make gpu-report` also runs this file under compute-sanitizer."""

import pytest

import recio
from recio import transforms as T
from tests.gpu import bed
from tests.gpu.bed import AUGMENT, assert_same_batches, cupy
from tests.helpers import id_map, jpeg, write_rec


@pytest.fixture(autouse=True)
def exact_allocations():
    """CuPy's pool rounds sizes up and splits blocks, which would hide an overrun from the sanitizer."""
    with cupy.cuda.using_allocator(None):
        yield


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("color", ["bgr", "gray"])
def test_the_kernel_agrees_with_the_cpu(rec111, dtype, layout, color):
    normalize = T.Normalize(0.5, 0.3) if color == "gray" else AUGMENT[1]
    erasing = [T.RandomErasing(value="random"), T.RandomErasing(value=0.5 if color == "gray" else (1, 2, 3))]
    options = {"transform": [AUGMENT[0], normalize, *erasing], "dtype": dtype, "layout": layout, "color": color}
    assert_same_batches(list(recio.Loader(rec111, 100, device="cuda", **options)), rec111, 100, **options)


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_the_kernel_compiles_for_real_gpus(architecture):
    from cupy_backends.cuda.libs import nvrtc

    from recio._cuda import kernel

    program = nvrtc.createProgram(kernel.SOURCE.read_text(), "finish.cu", (), ())
    nvrtc.compileProgram(program, (*kernel.OPTIONS, f"-arch={architecture}"))
    assert nvrtc.getCUBIN(program).startswith(b"\x7fELF")


def test_several_outputs(tmp_path, schedule):
    path = write_rec(tmp_path / "a.rec", [b"" if seed == 9 else jpeg(seed) for seed in range(23)])
    transforms = [[*AUGMENT, T.RandomErasing(value="random")], [T.RandomCrop(7)], [*AUGMENT, T.RandomErasing(1)]]
    options = {"on_error": "skip", "last_batch": "partial"}
    on_gpu = list(recio.Loader(path, 5, transform=[T.Views(transforms)], device="cuda", **options))
    for actual, expected in zip(on_gpu, recio.Loader(path, 5, transform=[T.Views(transforms)], **options), strict=True):
        assert [each.get().tobytes() for each in actual.images] == [each.tobytes() for each in expected.images]


@pytest.mark.filterwarnings("ignore:these steps run in Python")
def test_translated_transforms(rec111):
    torch, create = pytest.importorskip("torch"), pytest.importorskip("timm.data").create_transform
    erasing = {"is_training": True, "auto_augment": "rand-m9", "re_prob": 0.8, "re_count": 2}
    transforms = [create(16, re_mode=mode, **erasing) for mode in ("pixel", "rand")]
    for transform in [*transforms, type(transforms[0])([create(16), torch.sign])]:
        on_gpu = list(recio.Loader(rec111, 100, transform=transform, device="cuda"))
        assert_same_batches(on_gpu, rec111, 100, transform=transform)


def as_bytes(arrays):
    arrays = arrays if isinstance(arrays, list) else [arrays]
    return [(each.shape, each.dtype, cupy.asnumpy(each).tobytes()) for each in arrays]


@pytest.mark.parametrize("labels", ["segmentation", "paired", "boxes"])
@pytest.mark.parametrize("stack", [True, "pad", False])
def test_batches_of_their_own_shape(schedule, stack, labels):
    sizes = [(20 + 7 * (seed % 4), 45 - 9 * (seed % 3)) for seed in range(13)]
    data = recio.Dataset(
        [jpeg(0, *size) for size in sizes],
        boxes=[[[0, 2, 3, 15, 17]]] * 13,
        segmentation=[id_map(0, *size) for size in sizes],
        paired=[jpeg(1, 2 * width, 2 * height) for width, height in sizes],
    )
    first = T.Buckets([(16, 24), (20, 20), (30, 12)]) if stack is True else T.RandomHorizontalFlip()
    options = {"transform": [first, AUGMENT[1], T.RandomErasing(value="random")], "labels": labels, "stack": stack}
    on_gpu = list(recio.Loader(data, 3, device="cuda", **options))
    for actual, expected in zip(on_gpu, recio.Loader(data, 3, **options), strict=True):
        assert list(map(as_bytes, actual)) == list(map(as_bytes, expected))
        if labels == "boxes" and not bed.stand_in:  # which cannot run CuPy's own kernels
            assert as_bytes(actual.targets()[0]["boxes"]) == as_bytes(expected.targets()[0]["boxes"])
