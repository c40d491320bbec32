"""What an installed recio must do with the extras that are named, and say without them."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

import recio

sys.path.append(str(Path(__file__).parents[2]))  # last, so that recio is the installed one
from tests.remote.loopback import on_loopback
from tests.remote.server import Server

assert Path(recio.__file__).parents[1].name == "site-packages"
extras = sys.argv[1:]


def check(extra, use, message):
    try:
        found = use()
    except recio.RecioError as error:
        found = error
    assert found == 3 if extra in extras else message in str(found), (extra, found)


def batches_of(url, **options):
    return len(list(recio.Loader(recio.RecordFile(url, storage_options=options), 1, shuffle="stream")))


def from_parquet(folder, image):
    if "parquet" in extras:
        import pyarrow
        import pyarrow.parquet

        table = pyarrow.table({"image": [{"bytes": image, "path": "a.jpg"}] * 3, "label": [0, 1, 2]})
        pyarrow.parquet.write_table(table, folder / "a.parquet")
    else:
        (folder / "a.parquet").write_bytes(b"PAR1" * 3)
    return len(recio.pack(folder / "a.parquet", folder / "b.rec", quiet=True))


with tempfile.TemporaryDirectory() as name, on_loopback():
    folder, server = Path(name, "data"), Server(name)
    folder.mkdir()
    Image.new("RGB", (8, 8)).save(image := io.BytesIO(), "JPEG")
    with recio.RecordWriter(folder / "a.rec") as writer:
        for _ in range(3):
            writer.write(image.getvalue())
    assert batches_of(f"{server.url}/data/a.rec") == 3
    check("remote", lambda: batches_of("s3://data/a.rec", endpoint=server.url, skip_signature=True), "remote")
    check("parquet", lambda: from_parquet(folder, image.getvalue()), "parquet")
    if any(extra.startswith("cuda") for extra in extras):
        from cupy_backends.cuda.libs import nvrtc

        from recio._cuda import kernel

        program = nvrtc.createProgram(kernel.SOURCE.read_text(), "finish.cu", (), ())
        nvrtc.compileProgram(program, (*kernel.OPTIONS, "-arch=sm_90"))
        assert b"recio_widen" in nvrtc.getCUBIN(program)
    else:
        check("cuda", lambda: recio.Loader(folder / "a.rec", 1, device="cuda"), "cuda13")
