"""How the picture of a query differs from that of a known meme, once they are aligned."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from memehub_known.align import Picture, locate, overlap, resized
from memehub_known.signature import content_box

_PIXELS = 640_000
_CHANGED = 28  # grey levels; after the blur, JPEG's noise stays below this
_RECOLOURED = 24
_RIM = 3  # pixels, into which a frame bleeds


@dataclass(frozen=True)
class Mark:
    """The box round all that differs. Sizes are shares of the picture's side."""

    width: float
    height: float
    margin: float  # from its middle to the top or the bottom
    contrast: float  # the largest difference, in grey levels
    replaces: bool  # the known picture has sharp detail here, such as letters, and it is gone


@dataclass(frozen=True)
class Surroundings:
    """What the query shows round the known picture."""

    ink: bool = False  # more than a plain frame
    beside: bool = False  # some of it is to the left or the right
    picture: bool = False  # some is too large to be an icon or a line of interface text


@dataclass(frozen=True)
class PictureDifference:
    mark: Mark | None
    speck: bool  # something stands out from the noise, if too weakly to be a mark
    unlike: float  # the share of the common part that differs at all
    cut: float  # the most that the query lacks of the known picture at any one side, as a share
    cut_content: float  # the share of its area that is lacking, without its own frame
    side: float  # in pixels, at which they were compared
    around: Surroundings
    cut_panel: bool  # what the query lacks has a picture of its own


def compare_pictures(known: Picture, query: Picture) -> PictureDifference | None:
    """None if they have no part in common."""
    box = locate(known, query)
    if not (both := overlap(known, query, box, _PIXELS)):
        return None
    first, second = (np.asarray(own.convert("YCbCr"))[_RIM:-_RIM, _RIM:-_RIM] for own in both[:2])
    if not first.size:
        return None
    ours, theirs = _comparable(first[..., 0], second[..., 0])
    difference = cv2.absdiff(ours, theirs)
    tints = (cv2.blur(np.ascontiguousarray(own[..., 1:]), (9, 9)) for own in (first, second))
    tint = np.maximum(*cv2.split(cv2.absdiff(*tints)))
    changed = (difference > _CHANGED) | (tint > _RECOLOURED)
    seen = (both[2] - np.tile(box[:2], 2)) / np.tile(box[2:] - box[:2], 2)
    cut = float(max(*seen[:2], *(1 - seen[2:])))
    return PictureDifference(
        _mark(changed, ours, theirs, tint) if changed.any() else None,
        bool(difference.max() > max(10, 3.3 * np.quantile(difference[::2, ::2], 0.995))),
        float(np.mean((difference > _CHANGED / 2) | (tint > _RECOLOURED / 2))),
        cut,
        1 - _share_within(content_box(known.image), seen),
        changed.size**0.5,
        _surroundings(query, both[2]),
        cut > 0.15 and _surroundings(known, seen * np.tile(known.size, 2)).picture,
    )


def _comparable(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equally blurred and equally bright, since resizing and filters change both."""
    pair = [cv2.GaussianBlur(own.astype(np.float32), (0, 0), 0.9) for own in (first, second)]
    sharper = int(_sharpness(pair[1]) > _sharpness(pair[0]))
    for _ in range(4):
        softer = cv2.GaussianBlur(pair[sharper], (0, 0), 0.6)
        other = pair[1 - sharper]
        if cv2.norm(softer, other, cv2.NORM_L1) >= cv2.norm(pair[sharper], other, cv2.NORM_L1):
            break
        pair[sharper] = softer
    ours, theirs = (own[::4, ::4] for own in pair)
    gain = np.clip(theirs.std() / max(ours.std(), 1), 0.85, 1.15)
    offset = np.clip(np.median(theirs - gain * ours), -25, 25)
    return np.clip(gain * pair[0] + offset, 0, 255).astype(np.float32), pair[1]


def _sharpness(grey: np.ndarray) -> float:
    return cv2.norm(cv2.Laplacian(grey, -1))


def _mark(changed: np.ndarray, ours: np.ndarray, theirs: np.ndarray, tint: np.ndarray) -> Mark:
    side, rows = changed.size**0.5, len(changed)
    _, top, width, height = cv2.boundingRect(changed.astype(np.uint8))
    detail, other = (own - cv2.blur(own, (7, 7)) for own in (ours, theirs))
    # By windows the size of a letter, so that one new letter shows within a long mark.
    window = (max(round(side / 30), 7),) * 2
    energy, common = cv2.blur(detail * detail, window), cv2.blur(detail * other, window)
    gone = changed & (energy > 10**2) & (common < 0.5 * energy)
    middle = top + height / 2
    contrast = max(float(cv2.absdiff(ours, theirs).max()), 4 * float(tint.max()))
    return Mark(
        width / side, height / side, min(middle, rows - middle) / side, contrast, bool(gone.any())
    )


def _surroundings(query: Picture, seen: np.ndarray) -> Surroundings:
    if (seen[2:] - seen[:2] >= query.size - _RIM).all():
        return Surroundings()
    side = 400
    scale = min(side / np.prod(seen[2:] - seen[:2]) ** 0.5, 2000 / query.size.max())
    small = cv2.GaussianBlur(resized(query.pixels, query.size * scale), (0, 0), 0.7)
    steps = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    slope = np.maximum.reduce(cv2.split(steps))
    edges, shaded = (slope > 24).astype(np.uint8), (slope > 1).astype(np.float32)
    # Long straight lines are the borders of frames and bars.
    ink = edges.copy()
    for shape in ((1, side // 3), (side // 3, 1)):
        lines = cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones(shape, np.uint8), borderValue=0)
        ink[cv2.dilate(lines, np.ones((5, 5), np.uint8)) > 0] = 0
    left, top, right, bottom = np.round(seen * scale + [-_RIM, -_RIM, _RIM, _RIM]).astype(int)
    inside = np.s_[max(top, 0) : bottom, max(left, 0) : right]
    ink[inside] = shaded[inside] = 0
    ink = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    _, _, boxes, centres = cv2.connectedComponentsWithStats(ink)
    sizes, heights = boxes[1:, 2:4].min(axis=1), centres[1:, 1]
    beside = (sizes >= 5) & (top < heights) & (heights < bottom)
    # A soft photograph has no edges, but unlike an interface it is nowhere flat.
    photo = cv2.blur(shaded, (side // 4,) * 2, borderType=cv2.BORDER_CONSTANT).max() > 0.9
    picture = bool(photo or (sizes > side / 6).any())
    return Surroundings(picture or bool((sizes >= 5).any()), bool(beside.any()), picture)


def _share_within(box: np.ndarray, other: np.ndarray) -> float:
    common = np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])
    return float(np.maximum(common, 0).prod() / (box[2:] - box[:2]).prod())
