"""Mixed precision: hidden layers in bfloat16, and everything else in float32."""

import torch
from torch import Tensor, nn

from rlcourse.fast import mode


class HiddenLayers(nn.Sequential):
    """Layers that may compute in bfloat16. A head must not: it would round Q = 20 to eighths."""

    def forward(self, x: Tensor) -> Tensor:
        chosen = mode.current()
        if not (chosen and chosen.bfloat16 and chosen.updating):
            return super().forward(x)
        with torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False):
            return super().forward(x).float()
