"""Vector operations that use special instructions where possible, and portable IR elsewhere."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from onert_cpu_llvm.emit.expr import Expr, concat, const, instruction, widen
from onert_cpu_llvm.emit.functions import absolute, call, clamp, intrinsic, select
from onert_cpu_llvm.emit.types import F32, I8, I16, I32, U8, U32, U64, Type
from onert_cpu_llvm.emit.writer import current_target

_BLOCK_LANES = 4  # x86 packs and shuffles 32-bit lanes within blocks of 128 bits
_TO_NEAREST, _DOWNWARD = 8, 9  # rounding modes of AVX-512


def dot_pairs(total: Expr, a: Expr, b: Expr) -> Expr:
    """Add to each I32 lane of `total` the two products of the I16 pairs in that lane."""
    a, b, bits = a.bitcast(I16), b.bitcast(I16), total.type.size * 8
    if not _is_x86_register(total):
        products = a.to(I32) * b.to(I32)
        return total + (products[0::2] + products[1::2])
    if current_target().byte_dot:
        return call(f"llvm.x86.avx512.vpdpwssd.{bits}", total.type, total, a, b)
    name = {128: "sse2.pmadd.wd", 256: "avx2.pmadd.wd", 512: "avx512.pmaddw.d.512"}[bits]
    # Without this barrier LLVM regroups a chain of these sums into a tree, which spills registers.
    return _opaque(total + call(f"llvm.x86.{name}", total.type, a, b))


def dot_quads(total: Expr, a: Expr, b: Expr) -> Expr:
    """Add to each I32 lane of `total` the four products of the bytes in that lane.

    The bytes of `b` are signed. The target's `byte_dot` says whether those of `a` are.
    """
    target = current_target()
    a, b = a.bitcast(I8 if target.byte_dot == "signed" else U8), b.bitcast(I8)
    if target.family == "arm" and total.lanes == target.lanes:
        return call("llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, b, a)
    if target.byte_dot and _is_x86_register(total):
        return call(f"llvm.x86.avx512.vpdpbusd.{total.type.size * 8}", total.type, total, a, b)
    # Byte by byte within the lanes: this compiles far faster than shuffles of wide vectors.
    a, b = a.bitcast(I32 if a.type.kind == "i" else U32), b.bitcast(I32)
    for shift in (24, 16, 8, 0):
        total += (a << shift >> 24).to(I32) * (b << shift >> 24)
    return total


def dot_nibbles(total: Expr, words: Sequence[Expr], nibbles: Sequence[Expr]) -> Expr:
    """`dot_quads` for up to four pairs of operands, where each byte of `nibbles` is 0 to 15."""
    pairs = list(zip(words, nibbles, strict=True))
    if current_target().byte_dot or not _is_x86_register(total):
        return reduce(lambda so_far, pair: dot_quads(so_far, *pair), pairs, total)
    # The instruction saturates at 16 bits. Our sums are at most 8 * 15 * 255, which fits.
    name = {16: "ssse3.pmadd.ub.sw.128", 32: "avx2.pmadd.ub.sw", 64: "avx512.pmaddubs.w.512"}
    shorts, symbol = I16.vector(2 * total.lanes), f"llvm.x86.{name[total.type.size]}"
    sums = [call(symbol, shorts, a.bitcast(U8), b.bitcast(I8)) for a, b in pairs]
    return dot_pairs(total, reduce(operator.add, sums), const(1, shorts))


def interleave(parts: Sequence[Expr]) -> list[Expr]:
    """Interleave the lanes of two or four vectors. The result is the same number of vectors."""
    count, lanes = len(parts), parts[0].lanes
    # The zip instruction works within 128-bit blocks, so first reorder each part across them.
    blocks = max(parts[0].type.size // 16, 1)
    order = np.arange(lanes).reshape(count, blocks, -1).swapaxes(0, 1).ravel().tolist()
    parts = [part.shuffle(order) for part in parts]
    zipped = _zip(parts[0], parts[1], blocks, 1)
    if count == 2:
        return zipped
    halves = zip(zipped, _zip(parts[2], parts[3], blocks, 1), strict=True)
    return [quarter for first, second in halves for quarter in _zip(first, second, blocks, 2)]


def add_neighbours(a: Expr, b: Expr) -> Expr:
    """The sums of each two neighbouring lanes: those of `a`, and then those of `b`."""
    return a.shuffle(range(0, 2 * a.lanes, 2), b) + a.shuffle(range(1, 2 * a.lanes, 2), b)


def reduce_each(four: Sequence[Expr], combine: Callable[[Expr, Expr], Expr]) -> Expr:
    """Combine the lanes of each of four vectors. The result has one lane for each vector."""

    def paired(a: Expr, b: Expr) -> Expr:  # as `add_neighbours`, but within each block
        evens = np.arange(2 * a.lanes).reshape(2, -1, 2, 2)[..., 0].swapaxes(0, 1).ravel()
        return combine(a.shuffle(evens.tolist(), b), a.shuffle((evens + 1).tolist(), b))

    totals = paired(paired(four[0], four[1]), paired(four[2], four[3]))
    while totals.lanes > _BLOCK_LANES:
        totals = combine(totals[: totals.lanes // 2], totals[totals.lanes // 2 :])
    return totals


def multiply_high(a: Expr, b: Expr, b_odd: Expr | None = None) -> Expr:
    """The upper halves of the products of U32 lanes.

    Pass `b_odd` to save a shuffle. It holds the odd lanes of `b` in its even lanes.
    """
    if current_target().family != "x86" or a.lanes % _BLOCK_LANES:
        return (a.to(U64) * b.to(U64) >> 32).to(U32)
    odd_lanes = [lane | 1 for lane in range(a.lanes)]
    b_odd = b.shuffle(odd_lanes) if b_odd is None else b_odd
    even, odd = (
        ((x.bitcast(U64) & 0xFFFFFFFF) * (y.bitcast(U64) & 0xFFFFFFFF)).bitcast(U32)
        for x, y in ((a, b), (a.shuffle(odd_lanes), b_odd))
    )
    return even.shuffle([(lane | 1) + lane % 2 * a.lanes for lane in range(a.lanes)], odd)


def decrement(x: Expr, condition: Expr) -> Expr:
    """Subtract 1 from the I32 lanes in which the condition is true."""
    if _is_x86_register(x) and x.type.size == 64:  # one masked addition
        return select(condition, x + _opaque(const(-1, x.type)), x)
    return x - condition.to(I32)


def round_to_int(x: Expr) -> Expr:
    """The nearest I32 to each F32, with ties to even. It must lie within range."""
    if _is_x86_register(x) and x.type.element == F32 and x.type.size < 64:
        name = "sse2.cvtps2dq" if x.type.size == 16 else "avx.cvt.ps2dq.256"
        return call(f"llvm.x86.{name}", I32.vector(x.lanes), x)
    if _is_x86_register(x) and x.type.element == F32:
        return _converted(x, _TO_NEAREST)
    if current_target().family == "portable":  # here `roundeven` would call the C library
        lift = intrinsic("copysign", 2.0**23, x)
        return select(absolute(x) < 2.0**23, x + lift - lift, x).to(I32)
    return intrinsic("roundeven", x).to(I32)


def floor_of_fma(a: Expr, b: Expr, c: Expr) -> Expr:
    """The floor of the exact a * b + c, up to 2^24, as I32. It needs `has_rounding_modes`."""
    downward, lanes = const(_DOWNWARD, I32), current_target().lanes
    wide = (widen(each, lanes) for each in (a, b, c))
    real = call("llvm.x86.avx512.vfmadd.ps.512", F32.vector(lanes), *wide, downward)
    return _converted(real, _DOWNWARD)[: a.lanes]


def saturate(parts: Expr | Sequence[Expr], element: Type) -> Expr:
    """Concatenate I32 vectors and narrow them to 8 or 16 bits, with saturation.

    It is fastest on four registers at a time, or on two for 16 bits.
    """
    parts = [parts] if isinstance(parts, Expr) else list(parts)
    lanes, ratio = parts[0].lanes, 32 // element.bits
    if not all(_is_x86_register(part) and part.lanes == lanes for part in parts):
        limits = np.iinfo(element.dtype.name)
        return concat([clamp(part, limits.min, limits.max).to(element) for part in parts])
    if len(parts) > ratio:
        groups = [parts[start : start + ratio] for start in range(0, len(parts), ratio)]
        return concat([saturate(group, element) for group in groups])
    padded = parts + parts[-1:] * (ratio - len(parts))
    if ratio == 2:
        packed = _pack(padded[0], padded[1], element)
    else:
        low = _pack(padded[0], padded[1], I16)
        packed = _pack(low, _pack(padded[2], padded[3], I16) if len(parts) > 2 else low, element)
    # The pack instructions interleave the 128-bit blocks of the parts, so restore the order.
    units = packed.bitcast(Type("i", element.bits * _BLOCK_LANES))
    blocks = range(lanes // _BLOCK_LANES)
    picks = [block * ratio + part for part in range(len(parts)) for block in blocks]
    return units.shuffle(picks).bitcast(element)


def _converted(x: Expr, mode: int) -> Expr:
    """Round an AVX-512 register of F32 to I32."""
    whole, all_lanes = I32.vector(x.lanes), const(-1, I16)
    name = "llvm.x86.avx512.mask.cvtps2dq.512"
    return call(name, whole, x, const(0, whole), all_lanes, const(mode, I32))


def _opaque(x: Expr) -> Expr:
    """Hide `x` from LLVM's simplifications, which would choose slower instructions around it."""
    return instruction(x.type, f'call {x.type} asm "", "=v,0"({x})')


def _zip(a: Expr, b: Expr, blocks: int, unit: int) -> list[Expr]:
    """Interleave groups of `unit` lanes: first the lower half of each block, then the upper."""
    lanes = np.arange(2 * a.lanes).reshape(2, blocks, 2, -1, unit)
    halves = [a.shuffle(half.ravel().tolist(), b) for half in lanes.transpose(2, 1, 3, 0, 4)]
    # LLVM would spend milliseconds on trying to merge chains of byte shuffles, and gain nothing.
    return list(map(_opaque, halves)) if a.type.bits == 8 and _is_x86_register(a) else halves


def _pack(low: Expr, high: Expr, element: Type) -> Expr:
    name = f"pack{'ss' if element.kind == 'i' else 'us'}{'dw' if element.bits == 16 else 'wb'}"
    sse = "sse41" if name == "packusdw" else "sse2"
    symbol = {
        16: f"{sse}.{name}" + ".128" * (sse == "sse2"),
        32: f"avx2.{name}",
        64: f"avx512.{name}.512",
    }[low.type.size]
    return call(f"llvm.x86.{symbol}", element.vector(2 * low.lanes), low, high)


def _is_x86_register(x: Expr) -> bool:
    target = current_target()
    sizes = (16, 32, 64)
    return target.family == "x86" and x.type.size in sizes and x.type.size <= target.vector_bytes
