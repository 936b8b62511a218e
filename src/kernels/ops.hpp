// Defines the element operations that have code of their own, one for each `OpId`.
#pragma once

#include <type_traits>

#include "kernels/arithmetic.hpp"
#include "kernels/loads_and_stores.hpp"
#include "kernels/saturation.hpp"

namespace ndcopy::detail {

template <int Bytes>
struct Move {
  using Dst = Bits<Bytes>;
  using Src = Dst;
  static NDCOPY_HOST_DEVICE Dst apply(Src value) { return value; }
};

template <class T>
struct Swap {
  using Dst = T;
  using Src = T;
  static NDCOPY_HOST_DEVICE Dst apply(Src value) { return swap_bytes(value); }
};

template <class Part>
struct Conjugate {
  using Dst = Complex<Part>;
  using Src = Dst;
  static NDCOPY_HOST_DEVICE Dst apply(Src value) { return conjugate(value); }
};

template <class To, class From>
struct Convert {
  using Dst = To;
  using Src = From;
  static NDCOPY_HOST_DEVICE Dst apply(Src value, bool saturates = false) {
    return convert_saturating_float8<To>(value, saturates);
  }
};

/// Computes `alpha * src + beta * dst`, in the type of the `Arithmetic` for these two types.
template <class To, class From = To>
struct Combine {
  using Dst = To;
  using Src = From;
  using Real = std::conditional_t<
      is_floating_type<To> || is_floating_type<From>,
      std::conditional_t<exceeds_float<To> || exceeds_float<From>, double, float>,
      std::conditional_t<sizeof(To) <= 4, U32, U64>>;  // Integers wrap, so only the low bits
                                                       // matter.
  using Wide = std::conditional_t<is_complex<To>, Complex<Real>, Real>;

  static NDCOPY_HOST_DEVICE Dst apply(const Combination& how, Src value, Dst old,
                                      bool saturates = false) {
    const Wide result = combined(how, convert<Wide>(value), convert<Wide>(old));
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    // The instruction loses the payload of a NaN, but the GPU's arithmetic has lost that already.
    if constexpr (is_same<To, BFloat16> && is_same<Wide, float>) {
      BFloat16 rounded;
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded.bits) : "f"(result));
      return rounded;
    }
#endif
    return convert_saturating_float8<To>(result, saturates);
  }
};

/// Converts or combines numbers of two given sizes, whose types it learns at run time. All threads
/// of a launch take the same branch, so the choice costs a few instructions for each vector.
template <int DstBytes, int SrcBytes, bool Combines>
struct ByWidth {
  using Dst = Bits<DstBytes>;
  using Src = Bits<SrcBytes>;

  /// Calls `visitor(Tag<Op>{})` with the operation on the types that `op` names.
  template <class Visitor>
  static NDCOPY_HOST_DEVICE void visit(const ElementOp& op, Visitor visitor) {
    visit_kind(op.dst, [&](auto to) {
      using To = typename decltype(to)::Type;
      if constexpr (sizeof(To) == DstBytes) visit_source<To>(op.src, visitor);
    });
  }

 private:
  template <class To, class Visitor>
  static NDCOPY_HOST_DEVICE void visit_source(Kind src, Visitor visitor) {
    visit_kind(src, [&](auto from) {
      using From = typename decltype(from)::Type;
      if constexpr (sizeof(From) == SrcBytes && (is_complex<To> || !is_complex<From>)) {
        if constexpr (Combines && !is_same<To, Bool8>) visitor(Tag<Combine<To, From>>{});
        if constexpr (!Combines && !is_same<To, From>) visitor(Tag<Convert<To, From>>{});
      }
    });
  }
};

template <class Op>
inline constexpr bool is_combining = false;
template <class To, class From>
inline constexpr bool is_combining<Combine<To, From>> = true;
template <int DstBytes, int SrcBytes>
inline constexpr bool is_combining<ByWidth<DstBytes, SrcBytes, true>> = true;

template <class Op>
inline constexpr bool has_types = true;
template <int DstBytes, int SrcBytes, bool Combines>
inline constexpr bool has_types<ByWidth<DstBytes, SrcBytes, Combines>> = false;

/// The number of neighbouring elements that `Family::vectors` gives to one step of `Op`.
template <class Op>
inline constexpr int vector_lanes =
    lanes_per_vector(sizeof(typename Op::Dst), sizeof(typename Op::Src));

/// Applies `Typed` to `N` elements that are held as those of `Op`, which has the same sizes.
template <class Op, class Typed, int N>
struct Applier {
  using Dst = Lanes<typename Op::Dst, N>;

  /// Only an operation that combines reads `old`, the destination's elements.
  NDCOPY_HOST_DEVICE Dst operator()(const Lanes<typename Op::Src, N>& values,
                                    const Dst& old = {}) const {
    const auto sources = bit_cast<Lanes<typename Typed::Src, N>>(values);
    auto results = bit_cast<Lanes<typename Typed::Dst, N>>(old);
    NDCOPY_UNROLL
    for (int i = 0; i < N; ++i) {
      if constexpr (is_combining<Op>) {
        results.lane[i] =
            Typed::apply(op.combination, sources.lane[i], results.lane[i], op.saturate);
      } else if constexpr (is_float8<typename Typed::Dst>) {
        results.lane[i] = Typed::apply(sources.lane[i], op.saturate);
      } else {
        results.lane[i] = Typed::apply(sources.lane[i]);
      }
    }
    return bit_cast<Dst>(results);
  }

  const ElementOp& op;
};

/// Calls `loop` with an `Applier` of any operation, so that the types are chosen outside the loop.
template <class Op, int N, class Loop>
NDCOPY_HOST_DEVICE void with_applier(const ElementOp& op, Loop loop) {
  if constexpr (has_types<Op>) {
    loop(Applier<Op, Op, N>{op});
  } else {
    Op::visit(op, [&](auto tag) { loop(Applier<Op, typename decltype(tag)::Type, N>{op}); });
  }
}

/// Applies any operation once.
template <class Op, int N>
NDCOPY_HOST_DEVICE Lanes<typename Op::Dst, N> applied(const ElementOp& op,
                                                      const Lanes<typename Op::Src, N>& values,
                                                      const Lanes<typename Op::Dst, N>& old = {}) {
  Lanes<typename Op::Dst, N> result{};
  with_applier<Op, N>(op, [&](auto apply) { result = apply(values, old); });
  return result;
}

/// Calls `visitor(Tag<Op>{})` for every id but `generic` and those by width.
template <class Visitor>
void visit_op(OpId id, Visitor visitor) {
  switch (id) {
    case OpId::move1: return visitor(Tag<Move<1>>{});
    case OpId::move2: return visitor(Tag<Move<2>>{});
    case OpId::move4: return visitor(Tag<Move<4>>{});
    case OpId::move8: return visitor(Tag<Move<8>>{});
    case OpId::move16: return visitor(Tag<Move<16>>{});
    case OpId::swap2: return visitor(Tag<Swap<U16>>{});
    case OpId::swap4: return visitor(Tag<Swap<U32>>{});
    case OpId::swap8: return visitor(Tag<Swap<U64>>{});
    case OpId::conjugate_c64: return visitor(Tag<Conjugate<float>>{});
    case OpId::conjugate_c128: return visitor(Tag<Conjugate<double>>{});
    case OpId::f32_from_f64: return visitor(Tag<Convert<float, double>>{});
    case OpId::f64_from_f32: return visitor(Tag<Convert<double, float>>{});
    case OpId::f16_from_f32: return visitor(Tag<Convert<Float16, float>>{});
    case OpId::f32_from_f16: return visitor(Tag<Convert<float, Float16>>{});
    case OpId::bf16_from_f32: return visitor(Tag<Convert<BFloat16, float>>{});
    case OpId::f32_from_bf16: return visitor(Tag<Convert<float, BFloat16>>{});
    case OpId::f32_from_u8: return visitor(Tag<Convert<float, U8>>{});
    case OpId::u8_from_f32: return visitor(Tag<Convert<U8, float>>{});
    case OpId::i32_from_i64: return visitor(Tag<Convert<int, I64>>{});
    case OpId::i64_from_i32: return visitor(Tag<Convert<I64, int>>{});
    case OpId::c64_from_c128: return visitor(Tag<Convert<Complex<float>, Complex<double>>>{});
    case OpId::c128_from_c64: return visitor(Tag<Convert<Complex<double>, Complex<float>>>{});
    case OpId::combine_f16: return visitor(Tag<Combine<Float16>>{});
    case OpId::combine_bf16: return visitor(Tag<Combine<BFloat16>>{});
    case OpId::combine_f32: return visitor(Tag<Combine<float>>{});
    case OpId::combine_f64: return visitor(Tag<Combine<double>>{});
    case OpId::combine_c64: return visitor(Tag<Combine<Complex<float>>>{});
    case OpId::combine_c128: return visitor(Tag<Combine<Complex<double>>>{});
    case OpId::convert_by_width:
    case OpId::combine_by_width:
    case OpId::generic: return;
  }
}

}  // namespace ndcopy::detail
