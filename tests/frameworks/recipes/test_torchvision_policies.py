"""torchvision's policies. With nearest neighbours every outcome is exact, so their frequencies can be compared."""

import functools

import numpy as np
import pytest
from torchvision import transforms as V
from torchvision.transforms import v2

from recio import transforms as T
from tests.frameworks.recipes.outcomes import IMAGE, is_near, ours, same_frequencies, theirs
from tests.helpers import picture

BICUBIC = V.InterpolationMode.BICUBIC


@functools.cache
def drawn(library, name, count, **arguments):
    return theirs(getattr(library, name)(**arguments), count)


@pytest.mark.parametrize("library", [V, v2])
@pytest.mark.parametrize(
    ("name", "count", "arguments"),
    [
        ("RandAugment", 6000, {}),
        ("RandAugment", 1000, {"num_ops": 1, "magnitude": 7, "num_magnitude_bins": 10, "fill": (1, 2, 250)}),
        ("TrivialAugmentWide", 6000, {}),
        *(("AutoAugment", 6000, {"policy": policy}) for policy in V.AutoAugmentPolicy),
    ],
)
def test_frequencies(library, name, count, arguments):
    expected = drawn(library, name, count, **arguments)
    assert same_frequencies(ours(getattr(library, name)(**arguments), 4 * count), expected)
    if library is V:
        assert same_frequencies(ours(getattr(T, name)(**arguments), 4 * count), expected)


@pytest.mark.parametrize("library", [V, v2])
@pytest.mark.parametrize("interpolation", [V.InterpolationMode.NEAREST, V.InterpolationMode.BILINEAR, BICUBIC])
def test_every_operation_at_every_third_magnitude(library, interpolation):
    image, levels = picture(1, 331, 9), interpolation != V.InterpolationMode.NEAREST
    for magnitude in range(library is v2, 31, 3):
        policy = library.RandAugment(1, magnitude, interpolation=interpolation, fill=77)
        expected, actual = (np.unique(draw(policy, 250, image), axis=0) for draw in (theirs, ours))
        assert all(any(is_near(each, other, levels) for other in expected) for each in actual), magnitude
        assert all(any(is_near(each, other, levels) for other in actual) for each in expected), magnitude


@pytest.mark.parametrize("library", [V, v2])
def test_no_outcome_of_trivial_augment_is_off_by_a_level(library):
    """Counting frequencies would miss one wrong bin among hundreds."""
    expected = {each.tobytes() for each in drawn(library, "TrivialAugmentWide", 6000)}
    actual = {each.tobytes() for each in ours(library.TrivialAugmentWide(), 30000)}
    assert expected <= actual


def edited(change):
    policy = V.AutoAugment()
    policy.policies = [tuple(map(change, pair)) for pair in policy.policies]
    return policy


@pytest.mark.parametrize(
    "change",
    [
        lambda step: ("AutoContrast", *step[1:]) if step[0] == "Invert" else step,
        lambda step: (step[0], 0.4, step[2]) if step[:2] == ("Equalize", 0.6) else step,
        lambda step: (*step[:2], 8) if step == ("Rotate", 0.6, 9) or step == ("Rotate", 0.4, 9) else step,
    ],
    ids=["operation", "probability", "magnitude"],
)
def test_the_comparison_sees_a_changed_policy_and_recio_follows_it(change):
    actual = ours(edited(change), 24000)
    assert not same_frequencies(actual, drawn(V, "AutoAugment", 6000, policy=V.AutoAugmentPolicy.IMAGENET))
    assert same_frequencies(actual, theirs(edited(change), 1500))


@pytest.mark.parametrize(
    "changed", [T.RandAugment(magnitude=10), T.RandAugment(3), T.RandomApply([T.RandAugment()], 0.95)]
)
def test_the_comparison_sees_a_changed_rand_augment(changed):
    assert not same_frequencies(ours(changed, 6000), drawn(V, "RandAugment", 6000))


@pytest.mark.parametrize("library", [V, v2])
def test_containers(library):
    invert, posterize, pad = library.RandomInvert(1), library.RandomPosterize(2, 0.7), library.Pad(1, 50)
    held = [
        library.RandomOrder([invert, posterize, pad]),
        library.RandomChoice([invert, library.Compose([pad, library.RandomApply([posterize], 0.3)])], [1, 3]),
    ]
    for container in held:
        assert same_frequencies(ours(container, 3000), theirs(container, 3000))
    assert np.array_equal(ours(library.RandAugment(0), 1)[0], IMAGE)
