"""Make a batch of bare masks look like lines cut from memes. All of it runs on the device."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional


def styled(masks: Tensor) -> Tensor:
    """Masks from 0 to 1, shaped (batch, 1, height, width), to colour images from 0 to 1."""
    size, _, height, width = masks.shape

    def between(low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(size, channels, 1, 1, device=masks.device)

    def chance(share: float) -> Tensor:
        return (between(0, 1) < share).float()

    def colour() -> Tensor:
        pure = between(0, 1, 3).round().lerp(between(0, 1).round(), chance(0.6))
        return pure.lerp(between(0, 1, 3), (chance(0.25) + between(0, 0.1)).clamp(max=1))

    def noise(cell: int) -> Tensor:
        grid = torch.rand(size, 3, height // cell + 2, width // cell + 2, device=masks.device)
        grid = grid.lerp(grid[:, :1], between(0.3, 1))
        return functional.interpolate(grid, (height, width), mode="bilinear")

    def moved(images: Tensor, x: Tensor, y: Tensor, tilt: Tensor, slant: Tensor) -> Tensor:
        one = torch.ones_like(x)
        rows = [one, slant * height / width, 2 * x / width, tilt, one, 2 * y / height]
        grid = functional.affine_grid(torch.cat(rows, 1).view(-1, 2, 3), list(images.shape), False)
        return functional.grid_sample(images, grid, align_corners=False)

    still = between(0, 0)
    ink = moved(
        masks, still, still, between(-0.15, 0.15) * chance(0.4), between(-0.3, 0.1) * chance(0.2)
    )
    for side in (1, -1):  # slivers of the lines above and below
        neighbour = moved(masks.roll(side, 0), still, side * between(26, 32), still, still)
        ink = ink.maximum(neighbour * chance(0.35))

    photo = noise(32).lerp(noise(8), between(0, 0.6))
    for cell in (24, 8):
        shapes = torch.sigmoid((noise(cell)[:, :1] - between(0.45, 0.95)) * between(5, 120))
        photo = photo.lerp(noise(2 * cell), shapes * chance(0.7))
    photo = ((photo + (noise(2) - 0.5) * between(0, 0.35) - 0.5) * between(0.4, 1.8) + 0.5).clamp(
        0, 1
    )
    fill, outlined = colour(), chance(0.5)
    opposite = (_light(fill) < 0.5).float()
    backdrop = colour().lerp(photo, (chance(0.55) + between(0, 0.15) * chance(0.3)).clamp(max=1))
    # Without an outline, a person would pick a backdrop on which the letters show.
    lack = (1 - (_light(backdrop).mean((2, 3), True) - _light(fill)).abs() / 0.55).clamp(min=0)
    backdrop = backdrop.lerp(opposite, lack * between(0.55, 1) * (1 - outlined * chance(0.9)))

    shadow = moved(ink, between(-2, 1), between(-2, 1), still, still)
    image = backdrop.lerp(opposite, _blurred(shadow) * chance(0.2))
    rim = ink
    for reach in (1.0, 0.5, 0.15):
        rim = rim.lerp(_grown(rim), chance(reach))
    image = image.lerp(opposite.lerp(colour(), between(0, 0.45) * chance(0.3)), rim * outlined)
    image = image.lerp(fill.lerp(photo, between(0, 0.3) * chance(0.2)), ink)

    # Small print is compressed at its own size, and only then scaled up.
    parts = []
    for part, rows in zip(image.chunk(8), (32, 32, 32, 32, 32, 24, 24, 16), strict=False):
        small = functional.interpolate(part, (rows, rows * 6), mode="bilinear", antialias=True)
        parts.append(functional.interpolate(_jpeg(small), (height, width), mode="bilinear"))
    image = torch.cat(parts)
    image = image.lerp(_blurred(image), between(0, 0.8) * chance(0.2))
    image = image.lerp(between(0, 1), between(0, 0.5) * chance(0.25))
    return (image + torch.randn_like(image) * between(0, 0.05) * chance(0.3)).clamp(0, 1)


def _light(image: Tensor) -> Tensor:
    return (image.mean(1, keepdim=True) + image[:, 1:2]) / 2


def _blurred(image: Tensor) -> Tensor:
    padded = functional.pad(image, (1, 1, 1, 1), mode="replicate")
    rows = padded[:, :, :-2] + padded[:, :, 1:-1] + padded[:, :, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def _grown(mask: Tensor) -> Tensor:
    return (3 * _blurred(mask)).clamp(max=1).maximum(mask)


def _jpeg(image: Tensor) -> Tensor:
    index = torch.arange(8, device=image.device)
    basis = torch.cos(math.pi * index[:, None] * (2 * index + 1) / 16) / 2
    basis[0] /= math.sqrt(2)
    blocks = image.unfold(2, 8, 8).unfold(3, 8, 8)
    strength = 0.002 + 0.04 * torch.rand(len(image), 1, 1, 1, 1, 1, device=image.device) ** 2
    step = strength * (1 + index[:, None] + index)
    blocks = basis.T @ ((basis @ blocks @ basis.T / step).round() * step) @ basis
    return blocks.transpose(3, 4).reshape(image.shape)
