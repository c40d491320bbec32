"""Second pictures: their sources, their format in a batch, their storage and their faults."""

import tarfile

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from recio._recordio.footer import _split_map_and_meta
from tests.helpers import encode, jpeg, offsets_of, patch, picture, pillow, run_cli

CROP = [T.RandomCrop(12), T.RandomHorizontalFlip()]


def sharp(seed, scale=2, format="PNG"):
    return encode(picture(seed, 40 * scale, 32 * scale), format)


@pytest.fixture
def folders(tmp_path):
    for name, make, suffix in ("small", jpeg, "jpg"), ("large", sharp, "png"):
        (tmp_path / name).mkdir()
        for seed in range(5):
            (tmp_path / name / f"{seed}.{suffix}").write_bytes(make(seed))
    return tmp_path / "small", tmp_path / "large"


def pairs_of(source, **options):
    [batch] = recio.Loader(source, 5, layout="NHWC", **options)
    return batch.labels


def test_every_source_gives_the_same(folders, tmp_path):
    small, large = folders
    table = tmp_path / "a.csv"
    table.write_text("image,target\n" + "".join(f"small/{seed}.jpg,large/{seed}.png\n" for seed in range(5)))
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for seed in range(5):
            tar.add(small / f"{seed}.jpg", f"{seed}.jpg")
            tar.add(large / f"{seed}.png", f"{seed}.hr.png")
    with recio.RecordWriter(tmp_path / "written.rec") as writer:
        for seed in range(5):
            writer.write(jpeg(seed), paired=sharp(seed), meta={"seed": seed})
    assert run_cli("pack", small, tmp_path / "packed.rec", "--paired", large).returncode == 0
    assert run_cli("unpack", tmp_path / "packed.rec", tmp_path / "loose").returncode == 0
    wanted = np.array([pillow(sharp(seed)) for seed in range(5)])
    sources = [
        recio.Dataset(sorted(small.iterdir()), paired=sorted(large.iterdir())),
        recio.Dataset(list(map(jpeg, range(5))), paired=wanted),
        recio.read_folder(small, paired=large),
        recio.read_table(table, path_column="image", paired="target"),
        recio.read_tar(tmp_path / "a.tar", paired="hr.png"),
        *(tmp_path / name for name in ("written.rec", "packed.rec")),
        recio.pack(next((tmp_path / "loose").glob("*.lst")), tmp_path / "again.rec", quiet=True),
    ]
    for source in sources:
        assert np.array_equal(pairs_of(source), wanted), source
    record = recio.RecordFile(tmp_path / "written.rec")[3]
    assert (record.data, record.paired, record.meta) == (jpeg(3), sharp(3), {"seed": 3})
    assert not recio.check(tmp_path / "packed.rec", quiet=True).problems
    assert recio.show(sources[0]).width > recio.show(small).width


def test_a_reader_of_maps_and_meta_sees_an_image_that_decodes(tmp_path):
    with recio.RecordWriter(tmp_path / "a.rec") as writer:
        writer.write(jpeg(0), 7, paired=sharp(0), meta={"a": 1})
    image, _, meta, _ = _split_map_and_meta(recio.RecordFile(tmp_path / "a.rec")._catalog.record(0)[3])
    assert (meta, pillow(image).tobytes()) == (b'{"a":1}', pillow(jpeg(0)).tobytes())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP"])
@pytest.mark.parametrize(
    "options", [{}, {"color": "bgr", "layout": "NHWC", "dtype": "float16"}, {"color": "gray"}], ids=str
)
def test_it_has_the_images_format_without_their_colour_steps(format, options):
    images = [sharp(seed, 1, format) for seed in range(3)]
    data, moves, finish = (
        recio.Dataset(images, paired=images),
        [T.Resize(20), T.Pad(2, 9), *CROP],
        T.Normalize(0.4, 0.2),
    )
    [plain] = recio.Loader(data, 3, transform=[*moves, finish], seed=0, **options)
    [changed] = recio.Loader(
        data, 3, transform=[*moves, T.RandomInvert(1), finish, T.RandomErasing(1)], seed=0, **options
    )
    assert plain.images.tobytes() == plain.labels.tobytes() == changed.labels.tobytes() != changed.images.tobytes()


def test_with_views_buckets_padding_and_steps_in_python(folders):
    def flip(image, paired):
        return image[::-1], paired[::-1]

    data, whole = recio.read_folder(folders[0], paired=folders[1]), np.array([pillow(sharp(seed)) for seed in range(5)])
    assert np.array_equal(pairs_of(data, transform=[T.Views([[], [T.RandomInvert()]])]), whole)
    assert np.array_equal(pairs_of(data, transform=[T.Buckets([(32, 20), (9, 70)])]), whole[:, :, 20:60])
    assert np.array_equal(pairs_of(data, transform=[T.Pad(1), flip, T.CenterCrop((32, 40)), flip], stack="pad"), whole)
    assert np.array_equal(recio.ImageDataset(data)[2][1], whole[2])
    [listed], [stacked] = (recio.Loader(data, 5, stack=each) for each in (False, True))
    assert recio.show(listed).tobytes() == recio.show(stacked).tobytes()
    with pytest.raises(ValueError, match=r"returns \(image, paired\)"):
        pairs_of(data, transform=[np.flipud])


@pytest.mark.parametrize(
    "options", [{"resize": 20}, {"resize": 17, "center_crop": True}, {"center_crop": True}], ids=str
)
def test_reencoding_keeps_it_aligned(tmp_path, options):
    image = picture(0, 40, 32)
    exif = Image.Exif()
    exif[0x0112] = 6
    data = recio.Dataset([encode(image, "PNG", exif=exif)], paired=[np.asarray(image.resize((120, 96), Image.NEAREST))])
    [([small], [large])] = recio.Loader(recio.pack(data, tmp_path / "a.rec", encoding="png", quiet=True, **options), 1)
    reduced = large.reshape(3, small.shape[1], 3, small.shape[2], 3).mean((2, 4))
    assert np.abs(reduced - small).mean() < 0.5 * np.abs(reduced[..., 1:] - small[..., :-1]).mean()


def test_sizes_that_are_not_in_one_ratio_name_both_files(folders, tmp_path):
    (folders[1] / "4.png").write_bytes(encode(picture(0, 81, 64), "PNG"))
    data, message = recio.read_folder(folders[0], paired=folders[1]), r"small/4\.jpg.*40x32.*large/4\.png is 81x64"
    with pytest.raises(recio.RecioError, match=message):
        pairs_of(data, on_error="skip")
    with pytest.raises(recio.RecioError, match=message):
        recio.pack(data, tmp_path / "a.rec", quiet=True)
    with pytest.raises(recio.RecioError, match="not in one ratio"), recio.RecordWriter(tmp_path / "b.rec") as writer:
        writer.write(jpeg(0), paired=jpeg(0, 32, 40))


def test_other_faults(folders, tmp_path):
    data = recio.read_folder(folders[0], paired=folders[1])
    packed = recio.pack(data, tmp_path / "a.rec", quiet=True)
    (tmp_path / "a.rix").unlink()
    patch(tmp_path / "a.rec", offsets_of(tmp_path / "a.rec")[3] - 100, b"damage")
    with pytest.raises(recio.FormatError, match=r"key 2.*footer"):
        pairs_of(tmp_path / "a.rec")
    packed._catalog.release()
    (folders[1] / "1.png").write_bytes(sharp(1)[:-500])
    (folders[1] / "3.png").unlink()
    with pytest.raises(recio.DecodeError, match=r"1\.jpg.*second picture cannot be decoded"):
        pairs_of(data)
    assert np.array_equal(pairs_of(data, on_error="skip"), [pillow(sharp(seed)) for seed in (0, 2, 4)])
    (folders[1] / "1.png").write_bytes(sharp(1, 3))
    with pytest.raises(recio.RecioError, match=r"1\.jpg.*120x96, at another scale"):
        pairs_of(data, on_error="skip")
    with pytest.raises(recio.RecioError, match="no second picture"):
        pairs_of(folders[0], labels="paired")
