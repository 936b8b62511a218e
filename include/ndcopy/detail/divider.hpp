// Division by a constant known only at run time, as a multiplication and a shift.
//
// With s = ceil(log2 d) and m = floor(2^32 (2^s - d) / d) + 1, n / d = (mulhi(n, m) + n) >> s
// (Granlund and Montgomery, 1994). Keeping n below 2^31 keeps the sum in 32 bits.
#pragma once

#include "ndcopy/detail/scalar.hpp"

namespace ndcopy::detail {

struct Divider {
  U32 divisor;
  U32 multiplier;
  U32 shift;

  /// Requires 1 <= divisor <= 2^31.
  static NDCOPY_HOST_DEVICE Divider of(U32 divisor) {
    U32 shift = 0;
    while ((U64{1} << shift) < divisor) ++shift;
    const U64 excess = (U64{1} << shift) - divisor;
    return {divisor, static_cast<U32>((excess << 32) / divisor + 1), shift};
  }

  /// Requires n < 2^31.
  [[nodiscard]] NDCOPY_HOST_DEVICE U32 quotient(U32 n) const {
#if defined(__CUDA_ARCH__)
    return (__umulhi(n, multiplier) + n) >> shift;
#else
    return (static_cast<U32>((U64{n} * multiplier) >> 32) + n) >> shift;
#endif
  }

  /// Returns the remainder and leaves the quotient in `n`.
  NDCOPY_HOST_DEVICE U32 peel(U32& n) const {
    const U32 rest = quotient(n);
    const U32 remainder = n - rest * divisor;
    n = rest;
    return remainder;
  }
};

}  // namespace ndcopy::detail
