"""Orders other than a shuffle, for a Loader's `sampler`. They are sharded and resumed like one."""

from recio._order.samplers import PK, ClassBalanced, Weighted

__all__ = ["PK", "ClassBalanced", "Weighted"]
