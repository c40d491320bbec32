"""Counts and names in messages."""


def counted(count: int, one: str, many: str | None = None) -> str:
    """A count with the words that agree with it: "1 class", "1,000 classes". By default `many` is `one` and an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def there_are(count: int, one: str) -> str:
    return f"there {'is' if count == 1 else 'are'} {counted(count, one)}"


def printable(text: object, most: int = 200) -> str:
    """A stranger's text for a message: without its middle if it is long, and with escapes for what a terminal obeys."""
    whole = str(text)
    short = whole if len(whole) <= most else f"{whole[: most // 2]}...{whole[-most // 2 :]}"
    return (
        short if short.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in short)
    )
