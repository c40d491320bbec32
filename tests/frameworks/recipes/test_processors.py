"""Hugging Face's image processors, and the presets of torchvision, open_clip and lightly, against themselves."""

import numpy as np
import open_clip
import pytest
import torch
import transformers
from lightly import transforms as lightly
from PIL import Image
from torchvision import models

import recio
from recio import transforms as T
from tests.frameworks.recipes.outcomes import IMAGE, as_array, is_near, ours, same_spread, seed_libraries, theirs
from tests.helpers import picture, public_files

SIZES = [(333, 250), (121, 402), (225, 227)]
PROCESSORS = {
    "ViT": {},
    "CLIP": {},
    "Siglip": {},
    "Bit": {"size": {"shortest_edge": 256}, "crop_size": {"height": 224, "width": 224}},
    "ConvNext": {"size": {"shortest_edge": 224}},
    "ConvNext ": {"size": {"shortest_edge": 384}},
    "DeiT": {},
    "Beit": {},
    "Levit": {},
    "MobileNetV2": {},
    "Segformer": {"size": {"height": 64, "width": 96}},
    "ViT ": {"do_normalize": False, "do_rescale": False},
    "CLIP ": {"size": {"shortest_edge": 99}, "crop_size": {"height": 120, "width": 130}},
}


def level_of(processor):
    """One of 255, on the scale of its results."""
    scale = processor.rescale_factor if processor.do_rescale else 1
    return 1.01 * scale / (np.min(processor.image_std) if processor.do_normalize else 1)


# The library's two backends differ from each other where bicubic overshoots, and recio follows Pillow's.
@pytest.mark.parametrize(("backend", "share"), [("Pil", 1), ("", 0.998)])
@pytest.mark.parametrize(("name", "options"), PROCESSORS.items(), ids=PROCESSORS)
def test_processors_run_in_c(name, options, backend, share):
    processor = getattr(transformers, f"{name.strip()}ImageProcessor{backend}")(**options)
    for size in SIZES:
        image = picture(0, *size)
        found, wanted = T.Compose(processor)(image), np.asarray(processor(image).pixel_values[0])
        assert found.shape == wanted.shape
        assert np.quantile(np.abs(found - wanted), share) <= 2 * level_of(processor)
        assert np.abs(found - wanted).mean() < 0.3 * level_of(processor)


class Darker(transformers.ViTImageProcessor):
    def preprocess(self, images, **options):
        return super().preprocess(images.point(lambda level: level // 2), **options)


@pytest.mark.parametrize("make", [Darker, transformers.MobileViTImageProcessor, transformers.DonutImageProcessor])
def test_a_processor_that_does_more_runs_in_python(make):
    processor, image = make(), picture(0, 90, 70)
    with pytest.warns(UserWarning, match="run in Python"):
        assert np.array_equal(T.Compose(processor)(image), processor(image).pixel_values[0])


@pytest.mark.downloads
@pytest.mark.timeout(900)  # the model alone takes 4 minutes on a core that it shares
def test_vit_predicts_as_through_its_processor():
    paths, name = public_files("photos/*.JPEG"), "google/vit-base-patch16-224"
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name)
        model = transformers.AutoModelForImageClassification.from_pretrained(name).eval()
    except OSError as error:
        pytest.skip(f"the weights cannot be downloaded: {error}")
    loader, pairs = recio.Loader(recio.Dataset(paths), 10, transform=processor, framework="torch", exif=False), []
    with torch.inference_mode():
        for batch in loader:
            wanted = processor(
                [Image.open(paths[index]).convert("RGB") for index in batch.indices], return_tensors="pt"
            )
            pairs += zip(
                *(model(each).logits.argmax(1).tolist() for each in (batch.images, wanted.pixel_values)), strict=True
            )
    print(f"{(agreeing := sum(one == other for one, other in pairs))} of {len(paths)} predictions agree")
    assert len(set(pairs)) > len(paths) * 0.8
    assert agreeing >= 0.99 * len(paths)
    assert loader.stats()["callable_seconds"] == 0


@pytest.mark.parametrize(
    "make",
    [
        models.ResNet50_Weights.DEFAULT.transforms,
        models.Swin_T_Weights.DEFAULT.transforms,
        models.segmentation.LRASPP_MobileNet_V3_Large_Weights.DEFAULT.transforms,
        models.detection.FasterRCNN_ResNet50_FPN_Weights.DEFAULT.transforms,
        *(
            lambda mode=mode: open_clip.image_transform((64, 64), is_train=False, resize_mode=mode)
            for mode in ("shortest", "longest", "squash")
        ),
    ],
)
@pytest.mark.parametrize("size", SIZES[:2])
def test_presets_without_chance(make, size):
    transform, image = make(), picture(0, *size)
    assert is_near(ours(transform, 1, image)[0], as_array(transform(image)), 2.01 / 255 / 0.224)


def moments(image):
    return np.round([*image.mean((0, 1)), image.std(), np.diff(image, axis=1).std()], 2)


@pytest.mark.filterwarnings("ignore:Unused augmentation cfg")  # which it does use
def test_open_clips_training_transform():
    def make(chance):
        options = {"color_jitter": (0.3, 0.3, 0.3, 0.08), "color_jitter_prob": 0.8, "gray_scale_prob": chance}
        return open_clip.image_transform(24, is_train=True, aug_cfg=options | {"scale": (0.4, 1)})

    wanted = list(map(moments, theirs(make(0.2), 800)))
    assert same_spread(list(map(moments, ours(make(0.2), 800))), wanted)
    assert not same_spread(list(map(moments, ours(make(0.6), 800))), wanted)


@pytest.mark.parametrize(
    "make",
    [
        lambda chance: lightly.SimCLRTransform(24, gaussian_blur=chance, rr_prob=0.3),
        lambda chance: lightly.DINOTransform(24, local_crop_size=12, n_local_views=1, gaussian_blur=(chance,) * 3),
    ],
)
def test_lightlys_transforms_are_views(make):
    def drawn(function, convert):
        return [np.hstack([moments(convert(view)) for view in function(IMAGE)]) for _ in range(600)]

    seed_libraries()
    wanted = drawn(make(0.2), as_array)
    same, other = (drawn(T.Compose(make(chance)), lambda view: view.transpose(1, 2, 0)) for chance in (0.2, 0.8))
    assert same_spread(same, wanted)
    assert not same_spread(other, wanted)
