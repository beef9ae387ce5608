"""Normalization ops."""

import torch
from torch import Tensor
from torch.nn import functional

from onert_core import Node
from onert_cpu_torch import fixed_math
from onert_cpu_torch.activation import finisher
from onert_cpu_torch.bridge import TorchKernel, kernel
from onert_cpu_torch.fixed_point import rescale


@kernel("L2_NORMALIZATION", dtypes=["float32"])
def l2_normalization(node: Node) -> TorchKernel:
    return lambda x: functional.normalize(x, dim=-1, eps=1e-6)


@kernel("L2_NORMALIZATION", dtypes=["qint8", "quint8"])
def quantized_l2_normalization(node: Node) -> TorchKernel:
    narrow = finisher(node)
    early = 7 if node.dtype == "quint8" else 0  # bits of the factor 128 applied before rounding

    def run(codes: Tensor) -> Tensor:
        centred = codes.long() - node.inputs[0].zero_point
        q, exponent = fixed_math.inverse_sqrt((centred * centred).sum(-1, keepdim=True))
        return narrow(rescale(centred * 2**early, q, exponent + 7 - early))

    return run


@kernel("LOCAL_RESPONSE_NORMALIZATION")
def local_response_normalization(node: Node) -> TorchKernel:
    options = node.options
    size = 2 * min(options.radius, node.inputs[0].shape[3]) + 1

    def run(x: Tensor) -> Tensor:
        alpha = options.alpha * size  # torch averages the squares
        result = functional.local_response_norm(
            x.movedim(3, 1), size, alpha, options.beta, options.bias
        )
        return result.movedim(1, 3).contiguous()

    return run


@kernel("RMS_NORM")
def rms_norm(node: Node) -> TorchKernel:
    return lambda x, gamma: gamma * functional.rms_norm(x, x.shape[-1:], eps=node.options.epsilon)


@kernel("INSTANCE_NORM", "FusedBatchNormV3")
def standardise(node: Node) -> TorchKernel:
    options, activate = node.options, finisher(node)
    dims = options.reduced_axes(node.inputs[0].rank)
    shape = [-1 if dim and dim not in dims else 1 for dim in range(node.inputs[0].rank)]
    given = node.op == "FusedBatchNormV3" and not options.is_training

    def run(x: Tensor, gamma: Tensor, beta: Tensor, *moments: Tensor) -> Tensor:
        if not x.numel():
            return x.clone()
        if given:
            mean, variance = moments[0].view(shape), moments[1].view(shape)
        else:
            variance, mean = torch.var_mean(x, dims, correction=0, keepdim=True)
        scores = (x - mean) * torch.rsqrt(variance + options.epsilon)
        return activate(torch.addcmul(beta.view(shape), scores, gamma.view(shape)))

    return run
