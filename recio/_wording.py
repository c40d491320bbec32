"""Counts in messages."""


def counted(count: int, one: str, many: str | None = None) -> str:
    """A count with the words that agree with it: "1 class", "1,000 classes". By default `many` is `one` and an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def there_are(count: int, one: str) -> str:
    return f"there {'is' if count == 1 else 'are'} {counted(count, one)}"
