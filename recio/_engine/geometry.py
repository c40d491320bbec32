"""Geometry, which says where the pixels of a batch came from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Geometry:
    """Where the pixels of a batch's rows came from. Its arrays are NumPy's, on the host.

    A pixel's corners are whole numbers: the first one reaches from (0, 0) to (1, 1).
    """

    __module__ = "recio"

    def __init__(self, sizes: NDArray[np.int64], matrices: NDArray[np.float32]) -> None:
        self.sizes = sizes
        """Each upright original's height and width."""
        self.matrices = matrices
        """(B, 2, 3): from an original's (x, y, 1) to the output's (x, y)."""

    def __getitem__(self, rows: slice) -> "Geometry":
        return Geometry(self.sizes[rows], self.matrices[rows])

    def __repr__(self) -> str:
        return f"<Geometry of {len(self.sizes)} rows>"

    def to_original(self, boxes: Any, row: int) -> Any:
        """Rows of xmin, ymin, xmax, ymax in the output's pixels, in those of the original, and clipped to that.

        A tensor gives a tensor on its device, and anything else a NumPy array.
        """
        is_tensor = hasattr(boxes, "detach")
        corners = np.asarray(
            boxes.detach().cpu().double() if is_tensor else getattr(boxes, "get", lambda: boxes)(), float
        )
        if corners.size and corners.shape[-1:] != (4,):
            raise ValueError(f"boxes must be rows of xmin, ymin, xmax, ymax, not of shape {corners.shape}")
        matrix = self.matrices[row].astype(float)
        points = corners.reshape(-1, 4)[:, [[0, 1], [2, 1], [0, 3], [2, 3]]]
        points = ((points - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T).clip(0, self.sizes[row, ::-1])
        moved = (
            np.hstack([points.min(1), points.max(1)])
            .astype(np.float32)
            .reshape(corners.shape if corners.size else (0, 4))
        )
        return boxes.float().new_tensor(moved) if is_tensor else moved
