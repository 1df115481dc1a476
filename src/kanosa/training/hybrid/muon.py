"""The Muon optimiser: Nesterov momentum whose step is made nearly orthogonal.

PyTorch has one too, but it always multiplies in bfloat16. On a processor that lacks those
instructions, that takes many times as long as all the rest of the training.
"""

import math
from collections.abc import Sequence

import torch

_MOMENTUM = 0.9
_ITERATIONS = 4
_COEFFICIENTS = 3.4445, -4.775, 2.0315  # They raise small singular values fastest.
_ADAM_STEP_SIZE = 0.2  # The root mean square of Adam's usual step, so that both can share a rate.


class Muon(torch.optim.Optimizer):  # type: ignore[misc]
    """Updates matrices, with decoupled weight decay. Products are computed in `dtype`."""

    def __init__(
        self, matrices: Sequence[torch.Tensor], rate: float, decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": rate})
        self._decay, self._dtype = decay, dtype
        self._velocities = [torch.zeros_like(matrix) for matrix in matrices]

    def step(self) -> None:
        """Move each matrix against its gradient."""
        (group,) = self.param_groups
        with torch.no_grad():
            for matrix, velocity in zip(group["params"], self._velocities, strict=True):
                velocity.lerp_(matrix.grad, 1 - _MOMENTUM)
                direction = _orthogonalised(matrix.grad.lerp(velocity, _MOMENTUM).to(self._dtype))
                size = group["lr"] * _ADAM_STEP_SIZE * math.sqrt(max(matrix.shape))
                matrix.mul_(1 - group["lr"] * self._decay).sub_(direction, alpha=size)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Bring the singular values near 1 by Newton-Schulz: X <- (a + b XX' + c (XX')^2) X."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
