"""What later releases must keep of the modules that need a framework. The rest is in tests/released."""

import pickle
import pickletools

from torchvision import transforms as V

import recio.torch
from tests.helpers import GOLDEN
from tests.released import pickled, public_api


def test_the_public_names_and_signatures():
    assert list(public_api.framework_lines()) == (pickled.FOLDER / "framework_api.txt").read_text().splitlines()


def test_a_data_loaders_pickle_names_nothing_private():
    steps = V.Compose([V.CenterCrop(8), V.ToTensor()])
    next(iter(loader := recio.torch.DataLoader(recio.RecordFile(GOLDEN / "face"), 2, transform=steps)))
    names = {text for _, text, _ in pickletools.genops(pickle.dumps(loader)) if str(text).startswith("recio")}
    assert names == {"recio", "recio.torch"}
