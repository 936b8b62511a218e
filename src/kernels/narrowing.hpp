// Converts several floats to a narrower type, two with each instruction where the GPU can.
#pragma once

#include "kernels/loads_and_stores.hpp"
#include "kernels/saturation.hpp"

namespace ndcopy::detail {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
template <class To>
inline constexpr bool narrows_in_pairs = is_half<To> || is_float8<To>;

/// An 8-bit float saturates.
template <class To>
NDCOPY_HOST_DEVICE Bits<2 * sizeof(To)> narrowed_pair(float first, float second) {
  Bits<2 * sizeof(To)> pair;
  if constexpr (is_same<To, Float8E4M3FN>) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(first), "f"(second));
  } else if constexpr (is_same<To, Float8E5M2>) {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(first), "f"(second));
  } else if constexpr (is_same<To, Float16>) {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  }
  return pair;
}

/// Whether `narrowed_pair` treats the overflow of these values as asked.
template <class To, int N>
NDCOPY_HOST_DEVICE bool pairs_overflow_as_asked(const float (&values)[N], bool saturates) {
  if (saturates || is_half<To>) return saturates != is_half<To>;
  float largest = 0;
  NDCOPY_UNROLL
  for (int i = 0; i < N; ++i) largest = fmaxf(largest, fabsf(values[i]));
  return largest <= (is_same<To, Float8E4M3FN> ? 448 : 57344);
}
#endif

template <class To, int N>
NDCOPY_HOST_DEVICE Lanes<To, N> narrowed(const float (&values)[N], bool saturates) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  if constexpr (narrows_in_pairs<To> && N % 2 == 0) {
    if (pairs_overflow_as_asked<To>(values, saturates)) {
      Lanes<Bits<2 * sizeof(To)>, N / 2> pairs;
      NDCOPY_UNROLL
      for (int i = 0; i < N; i += 2)
        pairs.lane[i / 2] = narrowed_pair<To>(values[i], values[i + 1]);
      return bit_cast<Lanes<To, N>>(pairs);
    }
  }
#endif
  Lanes<To, N> result;
  NDCOPY_UNROLL
  for (int i = 0; i < N; ++i) result.lane[i] = convert_saturating_float8<To>(values[i], saturates);
  if (!is_float8<To> && saturates) {
    NDCOPY_UNROLL
    for (int i = 0; i < N; ++i) result.lane[i] = without_infinity(result.lane[i]);
  }
  return result;
}

}  // namespace ndcopy::detail
