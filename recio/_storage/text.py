"""Text files as editors and spreadsheets save them. Each is read once, from start to end, so it may be a pipe."""

import io
from collections.abc import Iterable, Iterator

from recio._errors import FormatError
from recio._storage.urls import Place

# What joining files leaves: a byte order mark with `cat`, and Ctrl-Z with Windows's `copy`.
STRAY_MARKS = "\ufeff\x1a"

_BLOCK_BYTES = 1 << 20
MOST_LINE_CHARACTERS = 1 << 24  # room for the most labels that a record holds


def read_lines(path: Place) -> Iterator[str]:
    """The lines of a file, without their ends."""
    return decoded_lines(path, read_blocks(path))


def read_blocks(path: Place) -> Iterator[bytes]:
    """The bytes of a file, in blocks that end with a line unless that is very long."""
    try:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
                yield block
    except OSError as error:
        raise FormatError(f"cannot be read ({error.strerror}). Check the path and its permissions.", path) from None


def decoded_lines(path: Place, blocks: Iterable[bytes], most_characters: int = MOST_LINE_CHARACTERS) -> Iterator[str]:
    """The lines in a file's blocks. One that runs on beyond `most_characters` is refused before it is held whole."""
    line_ends, unfinished, count = io.IncrementalNewlineDecoder(None, translate=True), "", 0
    for text in _decoded(path, blocks):
        *lines, unfinished = (unfinished + line_ends.decode(text)).split("\n")
        count += len(lines)
        yield from lines
        if len(unfinished) > most_characters:
            problem = (
                f"line {count + 1} has more than {most_characters:,} characters. Check that this is the right file."
            )
            raise FormatError(problem, path)
    if unfinished:
        yield unfinished


def _decoded(path: Place, blocks: Iterable[bytes]) -> Iterator[str]:
    """Bytes that are not UTF-8 are kept, as in file names."""
    import webencodings  # not at the top, as `make gpu-report` runs on machines that lack it

    refusal = FormatError("is not text in UTF-8, or in UTF-16 with a byte order mark. Save it as UTF-8.", path)
    try:
        texts, _ = webencodings.iter_decode(blocks, "utf-8", errors="surrogateescape")
        for number, text in enumerate(texts):
            if number == 0 and "\0" in text[:16].partition("\n")[0]:
                raise refusal
            yield text
    except UnicodeDecodeError:
        raise refusal from None
