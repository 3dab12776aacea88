"""How the picture of a query differs from that of a known meme, once they are aligned."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from memehub_known.align import Picture, locate, overlap, resized
from memehub_known.signature import content_box

_PIXELS = 640_000
_CHANGED = 28  # grey levels; after the blur, JPEG's noise stays below this
_FAINT = 7  # and far from any edge, below this
_ROUNDING = 1.5  # and on a flat area of a lightly compressed copy, below this
_NOISIEST = 1.0  # times the expected noise
_RECOLOURED = 24
_RIM = 3  # pixels, into which a frame bleeds
_INNER = (slice(_RIM, -_RIM),) * 2
_BLOCK = 16  # pixels, over which JPEG spreads an edge's noise


@dataclass(frozen=True)
class Mark:
    """The box round all that differs. Sizes are shares of the picture's side."""

    width: float
    height: float
    margin: float  # from its middle to the top or the bottom
    replaces: bool  # the known picture has sharp detail here, such as letters, and it is gone


@dataclass(frozen=True)
class PictureDifference:
    mark: Mark | None
    speck: bool  # something stands out from the noise, if too weakly to be a mark
    faint: bool  # something shows where the known picture is too smooth for noise
    unlike: float  # the share of the common part that differs at all
    cut: float  # the most that the query lacks of the known picture at any one side, as a share
    cut_content: float  # the share of its area that is lacking, without its own frame
    cut_panel: bool  # the query lacks much at one side, and not only a plain frame
    side: float  # in pixels, at which they were compared
    surrounded: bool  # the query shows more than a plain frame round the known picture


def compare_pictures(known: Picture, query: Picture) -> PictureDifference | None:
    """None if they have no part in common."""
    box = locate(known, query)
    if not (both := overlap(known, query, box, _PIXELS)):
        return None
    first, second = (np.asarray(x.convert("YCbCr"))[_RIM:-_RIM, _RIM:-_RIM] for x in both[:2])
    if not first.size:
        return None
    ours, theirs = _comparable(first[..., 0], second[..., 0])
    difference = cv2.absdiff(ours, theirs)
    tint = np.maximum(*cv2.split(cv2.absdiff(_tints(first), _tints(second))))
    changed = (difference > _CHANGED) | (tint > _RECOLOURED)
    seen = (both[2] - np.tile(box[:2], 2)) / np.tile(box[2:] - box[:2], 2)
    cut = float(max(*seen[:2], *(1 - seen[2:])))
    return PictureDifference(
        mark=_mark(changed, ours, theirs) if changed.any() else None,
        speck=bool(difference.max() > max(10, 3.3 * np.quantile(difference[::2, ::2], 0.995))),
        faint=_is_faintly_marked(ours, theirs) or _is_faintly_tinted(first, second),
        unlike=float(np.mean((difference > _CHANGED / 2) | (tint > _RECOLOURED / 2))),
        cut=cut,
        cut_content=1 - _share_within(content_box(known.image), seen),
        cut_panel=cut > 0.15 and _is_surrounded(known, seen * np.tile(known.size, 2)),
        side=changed.size**0.5,
        surrounded=_is_surrounded(query, both[2]),
    )


def _tints(pixels: np.ndarray) -> np.ndarray:
    return cv2.blur(np.ascontiguousarray(pixels[..., 1:]), (9, 9))


def _blurred(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.9)


def _comparable(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equally blurred and equally bright, since resizing and filters change both."""
    pair = [_blurred(first), _blurred(second)]
    sharper = int(_sharpness(pair[1]) > _sharpness(pair[0]))
    for _ in range(4):
        softer = cv2.GaussianBlur(pair[sharper], (0, 0), 0.6)
        other = pair[1 - sharper]
        if cv2.norm(softer, other, cv2.NORM_L1) >= cv2.norm(pair[sharper], other, cv2.NORM_L1):
            break
        pair[sharper] = softer
    ours, theirs = (grey[::4, ::4] for grey in pair)
    gain = np.clip(theirs.std() / max(ours.std(), 1), 0.85, 1.15)
    offset = np.clip(np.median(theirs - gain * ours), -25, 25)
    return np.clip(gain * pair[0] + offset, 0, 255).astype(np.float32), pair[1]


def _sharpness(grey: np.ndarray) -> float:
    return cv2.norm(cv2.Laplacian(grey, -1))


def _is_faintly_marked(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Pale letters are legible on a smooth ground, which is also where JPEG adds least noise."""
    contrast = cv2.morphologyEx(ours, cv2.MORPH_GRADIENT, np.ones((_BLOCK - 1,) * 2, np.uint8))
    excess = cv2.absdiff(ours, theirs) - contrast / 10
    return bool((excess[_INNER] > _FAINT).any()) or _exceeds_noise(ours, theirs)


def _is_faintly_tinted(first: np.ndarray, second: np.ndarray) -> bool:
    """JPEG keeps colour at half the size, and with twice the noise."""
    size = np.array(first.shape[1::-1]) / 2
    ours, theirs = (cv2.split(_blurred(resized(x, size)) / 2)[1:] for x in (first, second))
    return any(map(_exceeds_noise, ours, theirs))


def _exceeds_noise(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Noise grows with the fine detail nearby, and with the compression, which shows all over."""
    expected = 0.25 + 0.15 * cv2.dilate(_fine_detail(ours), np.ones((9, 9), np.uint8))
    ratio = _fine_detail(theirs - ours) / expected
    # It is bounded, or lettering that fills the picture would pass for compression.
    usual = min(np.quantile(ratio[::4, ::4], 0.8), _NOISIEST)
    return bool((ratio[_INNER] > 3 * (usual + 0.5)).any())


def _fine_detail(channel: np.ndarray) -> np.ndarray:
    """Its strength over the size of a small letter. Shading has none, and JPEG keeps that well."""
    detail = channel - cv2.blur(channel, (9, 9))
    return np.sqrt(cv2.blur(detail * detail, (11, 11)).clip(min=0))


def _mark(changed: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> Mark:
    side, rows = changed.size**0.5, len(changed)
    _, top, width, height = cv2.boundingRect(changed.astype(np.uint8))
    detail, other = (grey - cv2.blur(grey, (7, 7)) for grey in (ours, theirs))
    # By windows the size of a letter, so that one new letter shows within a long mark.
    window = (max(round(side / 30), 7),) * 2
    energy, common = cv2.blur(detail * detail, window), cv2.blur(detail * other, window)
    gone = changed & (energy > 10**2) & (common < 0.5 * energy)
    middle = top + height / 2
    return Mark(width / side, height / side, min(middle, rows - middle) / side, bool(gone.any()))


def _is_surrounded(picture: Picture, box: np.ndarray) -> bool:
    """Whether what lies outside the box is anything but one plain colour."""
    scale = min((_PIXELS / np.prod(box[2:] - box[:2])) ** 0.5, 1)

    def outside(margin: int) -> np.ndarray:
        corners = np.round(box * scale + margin * np.array([-1, -1, 1, 1])).astype(int)
        left, top, right, bottom = corners.clip(min=0)
        mask = np.ones(np.round(picture.size[::-1] * scale).astype(int).clip(min=1), bool)
        mask[top:bottom, left:right] = False
        return mask

    if not (near := outside(_RIM)).any():
        return False
    pixels = cv2.cvtColor(resized(picture.pixels, picture.size * scale), cv2.COLOR_RGB2YCrCb)
    grey, tints, far = _blurred(pixels[..., 0]), _tints(pixels), outside(_BLOCK // 2)
    shade = np.abs(grey - np.median(grey[near]))
    if shade[near].max() > _CHANGED or (shade[far] > 2 * _ROUNDING).any():
        return True
    # Colour bleeds further than shade.
    limits = (far, _RECOLOURED), (outside(_BLOCK * 3 // 2), _FAINT)
    return any(area.any() and np.ptp(tints[area], axis=0).max() > most for area, most in limits)


def _share_within(box: np.ndarray, other: np.ndarray) -> float:
    common = np.minimum(box[2:], other[2:]) - np.maximum(box[:2], other[:2])
    return float(np.maximum(common, 0).prod() / (box[2:] - box[:2]).prod())
