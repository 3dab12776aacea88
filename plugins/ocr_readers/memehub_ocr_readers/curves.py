"""Lettering on an arc or a wave: find the path that it follows, and lay it straight."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from memehub_ocr_readers.detector import CORE, Patch, search, sides

_TILTED = 0.15  # the sine of the angle
_REACH = 2.2  # in line heights: the widest gap within a line
_AHEAD = 0.75  # the cosine of the sharpest turn at a gap
BENT, _SLIGHTLY_BENT = 0.5, 0.15  # of a patch's thickness
_CURVED = 0.35  # in line heights, from the straight line between the ends
_LONGEST, _SEARCH_HEIGHT = 8000, 96  # pixels


@dataclass(frozen=True, eq=False)
class Curve:
    members: tuple[int, ...]  # the patches that it runs through
    path: np.ndarray  # points along its middle
    height: float
    bent: bool  # if not, each of its patches can be read alone

    @property
    def length(self) -> float:
        return float(_distances(self.path)[-1])

    @property
    def is_ring(self) -> bool:
        """Whether the gap between its ends could be one within a line."""
        gap = np.linalg.norm(self.path[-1] - self.path[0])
        return bool(gap < min(_REACH * self.height, self.length / 4))

    def straightened(self, pixels: np.ndarray) -> np.ndarray:
        """A level strip. It is upside down if the text runs from the path's end to its start."""
        return _sampled(pixels, self._grid(1, 1))

    def refined(self, pixels: np.ndarray) -> Curve:
        """The detector outlines curved text badly, so ask it again once that is nearly straight."""
        grid = self._grid(2, 2.5)
        strip = _sampled(pixels, grid)
        core = np.zeros(strip.shape[:2], bool)
        for patch in search(strip, min(_SEARCH_HEIGHT / len(strip), 2))[0]:
            left, top = (patch.scale * patch.origin).astype(int)
            size = np.maximum(patch.mask.shape[::-1] * patch.scale, 1).astype(int)
            mask = cv2.resize(patch.mask.astype(np.uint8), size) > 0
            if top < 0.62 * len(strip) and top + len(mask) > 0.38 * len(strip):
                core[top : top + size[1], left : left + size[0]] |= mask
        columns = np.flatnonzero(core.any(axis=0))[:: max(len(strip) // 6, 1)]
        if len(columns) < 4:
            return self
        thickness = core[:, columns].sum(axis=0)
        rows = (np.arange(len(core)) @ core[:, columns] / thickness).round().astype(int)
        height = float(np.median(thickness)) * 2 * self.height / len(strip) / CORE
        refined = replace(self, path=grid[rows, columns], height=height)
        return refined if refined.length > 0.7 * self.length else self

    def covers(self, patch: Patch) -> bool:
        from scipy.spatial import KDTree

        points = (np.argwhere(patch.mask)[:, ::-1] + patch.origin) * patch.scale
        grid = self._grid(1, 1)
        distances, _ = KDTree(grid[len(grid) // 2]).query(points)
        return bool(np.mean(distances < 0.7 * self.height) > 0.7)

    def _grid(self, across: float, margin: float) -> np.ndarray:
        """Where each pixel of a strip lies in the picture. Both sizes are in line heights."""
        from scipy.ndimage import gaussian_filter1d

        along = _distances(self.path)
        steps = np.linspace(0, along[-1], min(int(along[-1]) + 2, _LONGEST))
        points = np.column_stack([np.interp(steps, along, axis) for axis in self.path.T])
        height = max(round(self.height / max(steps[1], 0.5)), 2)
        # On a nearly full circle, the margin must not reach the other end.
        margin = min(margin, float(np.linalg.norm(points[-1] - points[0])) / self.height / 3)
        # Going on beyond the ends also keeps the smoothing from pulling them in.
        for _ in range(2):
            points = _extended(points[::-1], 3 * height, round((margin + 1) * height))
        points = gaussian_filter1d(points, height / 3, axis=0)[height:-height]
        down = _unit(np.gradient(points, axis=0)) @ [[0, 1], [-1, 0]]
        offsets = np.linspace(-0.5, 0.5, round(across * height)) * across * self.height
        return (points + offsets[:, None, None] * down).astype(np.float32)

    def box(self) -> np.ndarray:
        """A straight line at its middle, which stands for it in the reading order."""
        along = _distances(self.path)
        middle = [np.interp(along[-1] / 2, along, axis) for axis in self.path.T]
        chord = self.path[-1] - self.path[0]
        down = _unit(chord) @ [[0, 1], [-1, 0]] * self.height
        corners = np.array([-chord - down, chord - down, chord + down, down - chord]) / 2
        return (corners + middle).astype(np.float32)


def find_curves(patches: Sequence[Patch], doubted: Collection[int]) -> list[Curve]:
    """Whole curves first, then the bent patches within them, in case they are separate lines.

    The detector often fills in a gentle curve, so less is asked of the `doubted` patches.
    """
    pieces = [_piece(index, patch, index in doubted) for index, patch in enumerate(patches)]
    slopes = [abs(_unit(piece.path[-1] - piece.path[0])[1]) for piece in pieces]
    bent = sorted((piece for piece in pieces if piece.bent), key=lambda piece: -piece.length)
    if not bent and not any(_TILTED < slope < 1 - _TILTED**2 / 2 for slope in slopes):
        return []
    return [chain for chain in _chains(pieces) if _is_curved(chain)] + bent


def _piece(index: int, patch: Patch, doubted: bool) -> Curve:
    if bend(patch) > (_SLIGHTLY_BENT if doubted else BENT):
        spine, thickness = _spine(patch.mask)
        height = thickness * float(patch.scale.mean()) / CORE
        return Curve((index,), (spine + patch.origin) * patch.scale, height, True)
    width, height = sides(patch.box)
    ahead = _unit(patch.box[1 if width >= height else 3] - patch.box[0])
    half = abs(width - height) / 2 * ahead
    centre = patch.box.mean(axis=0)
    return Curve((index,), np.array([centre - half, centre + half]), min(width, height), False)


def bend(patch: Patch) -> float:
    """How far its middle strays from a straight line, in thicknesses. Zero if it is short."""
    mask = patch.mask
    points = np.argwhere(mask) - np.argwhere(mask).mean(axis=0)
    across, along = (points @ np.linalg.eigh(np.cov(points.T))[1]).T
    thickness = 2 * cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3).max()
    if len(points) < 2.5 * thickness**2:
        return 0
    slices = ((along - along.min()) / thickness).astype(int)
    middles = np.bincount(slices, across) / np.maximum(np.bincount(slices), 1)
    return float(max(np.ptp(middles[:-1]), across.std() / 2) / thickness)


def _spine(mask: np.ndarray) -> tuple[np.ndarray, float]:
    """Its middle line and its thickness, by distance from its two ends within the patch."""
    from scipy.sparse.csgraph import dijkstra
    from scipy.spatial import KDTree

    points = np.argwhere(mask)[:, ::-1]
    tree = KDTree(points)
    neighbours = tree.sparse_distance_matrix(tree, 1.5, output_type="coo_matrix").tocsr()
    from_start = dijkstra(neighbours, indices=dijkstra(neighbours, indices=0).argmax())
    along = (from_start - dijkstra(neighbours, indices=from_start.argmax())) / 2
    slices = ((along - along.min()) / max(len(points) / np.ptp(along), 3)).astype(int)
    spine = np.array([points[slices == number].mean(axis=0) for number in np.unique(slices)])
    return spine, len(points) / float(np.ptp(along))


def _chains(pieces: Sequence[Curve]) -> list[Curve]:
    """Join pieces end to end, nearest first. Piece n has the ends 2n and 2n + 1."""
    ends = np.array([piece.path[end] for piece in pieces for end in (0, -1)])
    outward = np.array([_outward(piece, end) for piece in pieces for end in (0, -1)])
    heights = np.repeat([piece.height for piece in pieces], 2)
    gaps = ends[None] - ends[:, None]
    distances = np.linalg.norm(gaps, axis=2)
    facing = (_unit(gaps) * outward[:, None]).sum(axis=2) > _AHEAD
    facing |= np.linalg.norm(outward, axis=1, keepdims=True) == 0
    fits = facing & (distances < _REACH * heights) & (heights[:, None] < 1.7 * heights)
    runs = [[2 * n, 2 * n + 1] for n in range(len(pieces))]
    open_ends = {end: run for run in runs for end in run}
    for a, b in sorted(np.argwhere(np.triu(fits & fits.T)), key=lambda x: distances[x[0], x[1]]):
        if a in open_ends and b in open_ends and open_ends[a] is not open_ends[b]:
            first, second = open_ends.pop(a), open_ends.pop(b)
            run = first[:: 1 if first[-1] == a else -1] + second[:: 1 if second[0] == b else -1]
            open_ends[run[0]] = open_ends[run[-1]] = run
    return [
        _joined(pieces, run[::2])
        for end, run in open_ends.items()
        if end == run[0] and len(run) > 2
    ]


def _joined(pieces: Sequence[Curve], starts: list[int]) -> Curve:
    parts = [pieces[start // 2] for start in starts]
    paths = [pieces[start // 2].path[:: -1 if start % 2 else 1] for start in starts]
    height = np.average([x.height for x in parts], weights=[x.length + 1 for x in parts])
    members = tuple(part.members[0] for part in parts)
    return Curve(members, np.concatenate(paths), float(height), any(x.bent for x in parts))


def _outward(piece: Curve, end: int) -> np.ndarray:
    """Zero for a piece too short to have a direction."""
    if piece.length < piece.height / 2:
        return np.zeros(2)
    path = piece.path[::-1] if end else piece.path
    return _unit(path[0] - path[min(3, len(path) - 1)])


def _is_curved(curve: Curve) -> bool:
    across = _unit(curve.path[-1] - curve.path[0]) @ [[0, 1], [-1, 0]]
    return bool(np.ptp(curve.path @ across) > _CURVED * curve.height)


def _extended(points: np.ndarray, last: int, more: int) -> np.ndarray:
    """With `more` points, which go on turning as the `last` ones do."""
    start, middle, end = points[np.linspace(-min(last, len(points)), -1, 3).astype(int)] @ [1, 1j]
    half = min(last, len(points)) / 2
    turn = np.angle((end - middle) * np.conj(middle - start)) / half
    onward = end + np.cumsum(
        (end - middle) / half * np.exp(1j * turn * (half / 2 + np.arange(more)))
    )
    return np.concatenate([points, np.column_stack([onward.real, onward.imag])])


def _sampled(pixels: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return cv2.remap(pixels, grid, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _distances(path: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
