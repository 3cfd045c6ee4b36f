"""Word order: the paper's sinusoid (section 3.5), and rotary positions, which use the same angles."""

import torch
from torch import Tensor


def angles(positions: Tensor, width: int) -> Tensor:
    """pos / 10000^(2i / width), as [..., width / 2]."""
    exponents = torch.arange(0, width, 2, device=positions.device) / width
    return positions[..., None] * 10000**-exponents


def sinusoid(positions: Tensor, width: int) -> Tensor:
    """Added to the embeddings. Column 2i is the sine of angle i, and column 2i + 1 its cosine."""
    angle = angles(positions, width)
    return torch.stack((angle.sin(), angle.cos()), dim=-1).flatten(-2)


def rotation(positions: Tensor, head_width: int) -> Tensor:
    """The cosine and the sine of each angle, as [..., 1, E / 2, 2]: the same for every head."""
    angle = angles(positions, head_width)
    return torch.stack((angle.cos(), angle.sin()), dim=-1).unsqueeze(-3)


def rotate(x: Tensor, rotation: Tensor) -> Tensor:
    """Turn each pair of columns of [..., H, E] by its angle, so that Q K^T depends on distance, not place."""
    pairs = x.float().unflatten(-1, (-1, 2))  # [..., H, E / 2, 2]
    if x.is_cpu and not torch.compiler.is_compiling():  # the same formula as one complex product, which is faster there
        turned = torch.view_as_real(torch.view_as_complex(pairs) * torch.view_as_complex(rotation))
    else:
        (a, b), (cos, sin) = pairs.unbind(-1), rotation.unbind(-1)
        turned = torch.stack((a * cos - b * sin, a * sin + b * cos), dim=-1)
    return turned.flatten(-2).to(x.dtype)
