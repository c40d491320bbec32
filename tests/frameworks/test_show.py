"""recio.show for the frameworks' arrays."""

import numpy as np
import pytest
import torch
from torchvision.transforms import v2

import recio
from tests.tools.test_show import NORMALIZE, PIXELS, by_hand, first_batch, tiles_of, write_pets


@pytest.fixture
def pets(tmp_path):
    return write_pets(tmp_path / "pets.rec")


@pytest.mark.parametrize("framework", ["torch", "jax"])
@pytest.mark.parametrize(("dtype", "levels"), [("float32", 0), ("float16", 0), ("bfloat16", 1)])
def test_normalised_batches(pets, framework, dtype, levels):
    sheet = recio.show(first_batch(pets, 4, transform=[NORMALIZE], dtype=dtype, framework=framework))
    assert np.abs(tiles_of(sheet).astype(int) - PIXELS).max() <= levels


@pytest.mark.parametrize("framework", ["torch", "jax"])
@pytest.mark.parametrize("labels", ["class", "vector", "boxes"])
def test_labels_are_drawn_as_numpys_are(tmp_path, framework, labels):
    path = write_pets(tmp_path / "a.rec", [[2, 5, 1, 0.1, 0.2, 0.7, 0.8]] * 2 + [[2, 5]])
    own, plain = (recio.show(first_batch(path, labels=labels, framework=each)) for each in (framework, None))
    assert np.array_equal(own, plain)


def test_masks_and_a_tensor_that_needs_gradients():
    images, masks = PIXELS.astype(np.float32), (PIXELS[..., 0] // 50).astype(np.int64)
    batch = by_hand(torch.tensor(images, requires_grad=True), torch.tensor(masks))
    assert np.array_equal(recio.show(batch), recio.show(by_hand(images, masks)))


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_an_output_that_python_finished_is_stretched_in_its_colour_order(pets, layout):
    steps = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Lambda(lambda image: image * 3 - 1)]
    with pytest.warns(UserWarning, match="run in Python"):
        batch = first_batch(pets, transform=v2.Compose(steps), color="bgr", layout=layout)
    assert batch._origin[1][0].finisher
    expected = tiles_of(recio.show(by_hand(PIXELS / 255))).astype(int)
    assert np.abs(tiles_of(recio.show(batch)) - expected).max() <= 1


def test_stacked_crops_are_views(pets):
    def two(image):
        tensor = v2.functional.pil_to_tensor(image)
        return torch.stack([tensor, tensor.flip(-1)])

    with pytest.warns(UserWarning, match="run in Python"):
        sheet = np.asarray(recio.show(first_batch(pets, 1, transform=v2.Compose([v2.Lambda(two)]))))
    assert np.array_equal(sheet[8:168, 8:168], PIXELS[0])
    assert np.array_equal(sheet[8:168, 170:330], PIXELS[0, :, ::-1])
