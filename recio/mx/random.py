"""mx.random."""

from recio.mx._missing import explain_missing as _explain_missing

_seed = 0


def seed(seed_state: int, ctx: object = "all") -> None:
    """Changes the augmentation of mx.io iterators that are made afterwards without `seed_aug`."""
    global _seed
    _seed = int(seed_state)


__all__ = ["seed"]
__getattr__ = _explain_missing("mx.random")
