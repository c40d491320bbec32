"""T.Compose, called by itself, and the steps that choose among others."""

import io
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from tests.helpers import encode, jpeg, picture, pillow, run_script

DATA = jpeg(0, 60, 50)
AUGMENT = T.Compose([T.RandomResizedCrop(16), T.RandAugment(interpolation="bicubic")])


def test_every_kind_of_input_gives_the_same():
    pixels = pillow(DATA)
    strided = np.repeat(pixels, 2, axis=1)[:, ::2]
    forms = [bytearray(DATA), memoryview(DATA), Image.open(io.BytesIO(DATA)), pixels, strided]
    for seed in range(20):
        expected = AUGMENT(DATA, seed)
        assert (expected.shape, expected.dtype) == ((16, 16, 3), np.uint8)
        assert all(np.array_equal(AUGMENT(form, np.random.default_rng(seed)), expected) for form in forms)


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "1", "CMYK"])
def test_other_modes_become_rgb(mode):
    image = picture(0).convert(mode)
    assert np.array_equal(T.Compose()(image), image.convert("RGB"))


def test_it_gives_what_the_loader_gives(load):
    steps = T.Compose([T.Resize(20), np.flipud, T.RandomAutocontrast(1), T.Normalize(0.4, 0.2)])
    for data in (DATA, encode(picture(1), "PNG")):
        assert np.array_equal(steps(data), load(data, *steps)[0])
    whole, gray = T.Compose([T.Views([[], T.Grayscale()])])(DATA)
    assert np.array_equal(whole, pillow(DATA))
    assert np.array_equal(gray, pillow(DATA, "L"))


def test_the_callers_array_is_left_alone():
    def scribble(image):
        image[:] = 0
        return image

    pixels = pillow(DATA).copy()
    for steps in ([], [T.RandomInvert(1)], [scribble]):
        T.Compose(steps)(pixels)[:] = 1
    assert np.array_equal(pixels, pillow(DATA))


def test_it_is_a_list_that_can_be_edited_and_pickled():
    steps = T.Compose([T.CenterCrop(9)])
    assert steps(DATA).shape == (9, 9, 3)
    steps.append(T.Pad(1))
    assert steps(DATA).shape == pickle.loads(pickle.dumps(steps))(DATA).shape == (11, 11, 3)


def test_draws_go_on_from_call_to_call_and_follow_the_seed():
    rng = np.random.default_rng(0)
    assert len(np.unique([AUGMENT(DATA, rng) for _ in range(20)], axis=0)) == 20
    first, again = ((random.seed(3), [AUGMENT(DATA) for _ in range(20)])[1] for _ in range(2))
    assert np.array_equal(first, again)
    assert len(np.unique(first, axis=0)) == 20


def test_threads_share_one():
    steps = T.Compose(AUGMENT)
    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(lambda seed: steps(DATA, seed), range(400)))
    assert np.array_equal(actual, [AUGMENT(DATA, seed) for seed in range(400)])


def test_forked_workers_draw_differently():
    printed = run_script("""
        import os, random, zlib
        from tests.transforms.test_compose import AUGMENT, DATA
        random.seed(0)
        AUGMENT(DATA)
        for _ in range(4):
            if not os.fork():
                print(zlib.crc32(AUGMENT(DATA)), flush=True)
                os._exit(0)
            os.wait()
    """)
    assert len(set(printed.split())) == 4


@pytest.mark.parametrize("image", ["a.jpg", None, np.zeros((4, 4, 3)), np.zeros((3, 8, 8), np.uint8)], ids=type)
def test_other_inputs_are_refused(image):
    with pytest.raises(TypeError, match="Compose takes encoded bytes"):
        AUGMENT(image)


@pytest.mark.parametrize("data", [b"", b"text", DATA[:200]], ids=len)
def test_bad_bytes_are_a_decode_error(data):
    with pytest.raises(recio.DecodeError):
        AUGMENT(data)


@pytest.mark.parametrize("last", [T.Pad(3), lambda image: np.pad(image, ((3, 3), (3, 3), (0, 0)))], ids=["C", "Python"])
def test_random_choice_follows_its_weights(last):
    steps = T.Compose([T.RandomChoice([T.Pad(1), [T.Pad(1), T.Pad(1)], T.Pad(9), last], [1, 2, 0, 5])])
    rng, dot = np.random.default_rng(0), np.zeros((1, 1), np.uint8)
    sides, counts = np.unique([len(steps(dot, rng)) for _ in range(4000)], return_counts=True)
    assert sides.tolist() == [3, 5, 7]
    np.testing.assert_allclose(counts / 4000, [1 / 8, 2 / 8, 5 / 8], atol=0.025)


def test_policies_depend_on_neither_threads_nor_instruction_set(rec111):
    script = """
        import sys, zlib, recio
        from recio import transforms as T
        views = [
            [T.RandAugment(4, 20, interpolation=name), T.AutoAugment(), T.RandomAffine(40, shear=9, interpolation=name)]
            for name in ("nearest", "bilinear", "bicubic")
        ]
        noise = [T.Normalize(0, 1), T.RandomErasing(value="random")]
        views += [[T.ColorJitter(0.4, 0.4, 0.4, 0.5), T.GaussianBlur(9), *noise]]
        steps = [T.RandomResizedCrop((45, 70), interpolation="lanczos"), T.Views(views)]
        for batch in recio.Loader(sys.argv[1], 111, transform=steps, seed=0, threads=int(sys.argv[2])):
            print(*map(zlib.crc32, batch.images))
    """
    assert run_script(script, rec111, 3) == run_script(script, rec111, 1, env={"RECIO_SIMD": "scalar"})
