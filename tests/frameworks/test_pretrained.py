"""A pretrained model, fed through its own validation transform."""

import pytest
import timm
import torch

import recio
from tests.helpers import public_files, write_rec


@pytest.mark.downloads
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # timm's reader leaves its files open
def test_resnet18_predicts_as_through_timms_loader(tmp_path):
    paths = public_files("photos/*.JPEG")
    try:
        model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    except OSError as error:
        pytest.skip(f"the weights cannot be downloaded: {error}")
    config = timm.data.resolve_model_data_config(model)
    dataset = timm.data.create_dataset("", paths[0].parent)
    in_order = [paths[0].with_name(name) for name in dataset.filenames(basename=True)]
    theirs = timm.data.create_loader(
        dataset, batch_size=50, use_prefetcher=False, num_workers=0, persistent_workers=False, **config
    )
    rec = write_rec(tmp_path / "photos.rec", [path.read_bytes() for path in in_order])
    ours = recio.Loader(
        rec, 50, transform=timm.data.create_transform(**config), framework="torch", last_batch="partial"
    )
    with torch.inference_mode():
        expected, actual = (torch.cat([model(images).argmax(1) for images, _ in each]) for each in (theirs, ours))
    print(f"{(actual == expected).sum()} of {len(paths)} predictions agree")
    assert len(expected.unique()) > len(paths) * 0.8
    assert (actual == expected).float().mean() >= 0.99
    assert ours.stats()["callable_seconds"] == 0
