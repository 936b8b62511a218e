// The kernels that make `dst = src * scale + bias`. The scale and the bias are its *coefficients*.
#pragma once

#include "kernels/generic.hpp"
#include "kernels/grid.hpp"
#include "kernels/narrowing.hpp"

namespace ndcopy::detail {

NDCOPY_HOST_DEVICE void advance(ScaledOffsets& at, const ScaledOffsets& strides, U32 steps) {
  at.dst += steps * strides.dst;
  at.src += steps * strides.src;
  at.scale += steps * strides.scale;
  at.bias += steps * strides.bias;
}

/// Returns the addresses of a thread's first unit, and sets `place` to its index along the shared
/// axis.
NDCOPY_HOST_DEVICE ScaledOffsets locate_unit(const ScaledParams& p, U32 thread, U32& place) {
  ScaledOffsets at = p.first;
  NDCOPY_NO_UNROLL
  for (int k = 0; k < p.rank; ++k) {
    const U32 index = p.axes[k].extent.peel(thread);
    advance(at, p.axes[k].strides, index);
    if (k == p.shared_axis) place = index;
  }
  return at;
}

template <class Real>
NDCOPY_HOST_DEVICE Real coefficient_at(bool is_array, U64 address, const Factor& otherwise) {
  return is_array ? read<Real>(global(address)) : part_of<Real>(otherwise.re);
}

/// Takes one element at a time, of any type, byte order and alignment.
struct ScaledGenericKernel {
  using Params = ScaledParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    for_each_unit<1>(block, p.count, [&](U32 unit) {
      U32 unused = 0;
      const ScaledOffsets at = locate_unit(p, unit, unused);
      AnyNumber number{};
      visit_kind(p.op.src, [&](auto tag) {
        auto value = read_unaligned<typename decltype(tag)::Type>(global(at.src));
        if (p.op.swap_src) value = swap_bytes(value);
        number = AnyNumber::of(p.op.negate_src ? negate(value) : value);
      });
      const bool is_wide = p.op.combination.arithmetic == Arithmetic::f64;
      convert_and_write(p.op, global(at.dst),
                        is_wide ? result<double>(p, at, number) : result<float>(p, at, number));
    });
  }

 private:
  template <class Real>
  static NDCOPY_HOST_DEVICE AnyNumber result(const Params& p, const ScaledOffsets& at,
                                             const AnyNumber& number) {
    const Combination& how = p.op.combination;
    return AnyNumber::of(scale_and_add(number.as<Real>(),
                                       coefficient_at<Real>(p.has_scale, at.scale, how.alpha),
                                       coefficient_at<Real>(p.has_bias, at.bias, how.beta)));
  }
};

/// Takes aligned numbers of two given sizes, and computes in `float`.
///
/// A *pack* is `lanes` neighbouring elements, which one instruction loads or stores. A thread's
/// *unit* is `Packs` of them on each side. It loads those of the source, transposes them in its
/// registers and stores those of the destination: element i of destination pack k is element
/// `i * Packs + k` of all that it has loaded. So one pack serves shared rows, as many packs as
/// lanes a transposition, and three or four the change from interleaved channels to planes. With
/// `Packs` of 0, a unit is one element.
template <int DstBytes, int SrcBytes, int Packs>
struct ScaledPackKernel {
  using Params = ScaledParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    for_each_unit<1>(block, p.count, [&](U32 thread) { scale_some(p, thread); });
  }

 private:
  static constexpr int lanes = Packs == 0 ? 1 : lanes_per_pack(DstBytes, SrcBytes);
  static constexpr int packs = Packs == 0 ? 1 : Packs;
  static constexpr U32 units = scaled_units_per_thread(Packs);
  /// A source pack stays in words until it is used, as each narrow element would take a register.
  using SrcPack = Bits<SrcBytes * lanes>;
  using Floats = float[lanes];

  /// What a thread loads for a unit before it uses any of it.
  struct Loaded {
    SrcPack source[packs];
    float scale;  // These two are the coefficients of the unit's first element.
    float bias;
  };

  static NDCOPY_HOST_DEVICE void scale_some(const Params& p, U32 thread) {
    U32 place = 0;
    const ScaledOffsets first = locate_unit(p, thread, place);
    const auto for_each_own_unit = [&](auto work) {
      ScaledOffsets at = first;
      NDCOPY_UNROLL
      for (U32 u = 0; u < units; ++u, advance(at, p.per_unit, 1)) {
        if (u == 0 || place + u * p.axes[p.shared_axis].extent.divisor < p.shared_extent)
          work(u, at);
      }
    };
    Loaded loaded[units] = {};
    for_each_own_unit([&](U32 u, const ScaledOffsets& at) {
      NDCOPY_UNROLL
      for (int k = 0; k < packs; ++k)
        loaded[u].source[k] = read<SrcPack>(global(at.src + k * p.per_pack.src));
      loaded[u].scale = coefficient_at<float>(p.has_scale, at.scale, p.op.combination.alpha);
      loaded[u].bias = coefficient_at<float>(p.has_bias, at.bias, p.op.combination.beta);
    });
    for_each_own_unit([&](U32 u, ScaledOffsets at) {
      NDCOPY_UNROLL
      for (int k = 0; k < packs; ++k, advance(at, p.per_pack, 1)) {
        Floats values = {};
        decode(p.op.src, loaded[u].source, k, values);
        for_each_coefficient(loaded[u].scale, k > 0 && p.per_pack.scale != 0, at.scale,
                             p.per_lane.scale,
                             [&](int i, float scale) { values[i] = times(values[i], scale); });
        for_each_coefficient(loaded[u].bias, k > 0 && p.per_pack.bias != 0, at.bias,
                             p.per_lane.bias, [&](int i, float bias) { values[i] += bias; });
        store(p.op, at.dst, values);
      }
    });
  }

  static NDCOPY_HOST_DEVICE Bits<SrcBytes> element_of(const SrcPack& pack, int lane) {
    const int byte = lane * SrcBytes;
    if constexpr (sizeof(SrcPack) <= 4) {
      return static_cast<Bits<SrcBytes>>(pack >> 8 * byte);
    } else {
      return static_cast<Bits<SrcBytes>>(pack.lane[byte / 4] >> 8 * (byte % 4));
    }
  }

  /// Converts the source elements of destination pack `k`.
  static NDCOPY_HOST_DEVICE void decode(Kind kind, const SrcPack (&loaded)[packs], int k,
                                        Floats& values) {
    visit_kind(kind, [&](auto tag) {
      using From = typename decltype(tag)::Type;
      if constexpr (sizeof(From) == SrcBytes && !exceeds_float<From>) {
        NDCOPY_UNROLL
        for (int i = 0; i < lanes; ++i) {
          const int place = i * packs + k;
          values[i] =
              convert<float>(bit_cast<From>(element_of(loaded[place / lanes], place % lanes)));
        }
      }
    });
  }

  /// Calls `use(lane, coefficient)`. `shared` serves all lanes, unless the pack has a coefficient
  /// of its own or each lane does.
  template <class Use>
  static NDCOPY_HOST_DEVICE void for_each_coefficient(float shared, bool has_own, U64 address,
                                                      U64 step, Use use) {
    if (lanes > 1 && step != 0) {
      NDCOPY_UNROLL
      for (int i = 0; i < lanes; ++i, address += step) use(i, read<float>(global(address)));
      return;
    }
    if (has_own) shared = read<float>(global(address));
    NDCOPY_UNROLL
    for (int i = 0; i < lanes; ++i) use(i, shared);
  }

  static NDCOPY_HOST_DEVICE void store(const ElementOp& op, U64 dst, const Floats& values) {
    visit_kind(op.dst, [&](auto tag) {
      using To = typename decltype(tag)::Type;
      if constexpr (sizeof(To) == DstBytes && !exceeds_float<To> && !is_same<To, Bool8>) {
        write_global(dst, narrowed<To>(values, op.saturate));
      }
    });
  }
};

}  // namespace ndcopy::detail
