"""The kernel. `make gpu-report` also runs this file under compute-sanitizer."""

import pytest

import recio
from recio import transforms as T
from tests.gpu.bed import AUGMENT, assert_same_batches, cupy
from tests.helpers import jpeg, write_rec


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
