// Computes `alpha * src + beta * dst` and `src * scale + bias`, rounding each product and each sum
// separately. Intrinsics keep nvcc from fusing them, and -ffp-contract=off does so for other
// compilers.
#pragma once

#include "kernels/shared_types.hpp"

namespace ndcopy::detail {

template <class T>
inline constexpr bool is_floating_type =
    is_complex<T> || is_float8<T> || is_half<T> || is_native_float<T>;

/// Whether `T` has values that a `float` cannot hold.
template <class T>
inline constexpr bool exceeds_float =
    is_floating_type<T> ? is_same<T, double> || is_same<T, Complex<double>> : sizeof(T) >= 4;

template <class Real>
NDCOPY_HOST_DEVICE Real times(Real a, Real b) {
#if defined(__CUDA_ARCH__)
  if constexpr (is_same<Real, float>) return __fmul_rn(a, b);
  if constexpr (is_same<Real, double>) return __dmul_rn(a, b);
#endif
  return a * b;
}

template <class Real>
NDCOPY_HOST_DEVICE Real scale_and_add(Real value, Real scale, Real bias) {
  return times(value, scale) + bias;
}

/// Reads one part of a `Factor`. Here and below, `Real` is `U32`, `U64`, `float` or `double`.
template <class Real>
NDCOPY_HOST_DEVICE Real part_of(U64 bits) {
  if constexpr (sizeof(Real) == 4) {
    return bit_cast<Real>(static_cast<U32>(bits));
  } else {
    return bit_cast<Real>(bits);
  }
}

template <class Real>
NDCOPY_HOST_DEVICE Real scaled(const Factor& factor, Real value) {
  return times(part_of<Real>(factor.re), value);
}

/// A real factor scales each part separately, so that an infinity in one part does not turn the
/// other into NaN.
template <class Real>
NDCOPY_HOST_DEVICE Complex<Real> scaled(const Factor& factor, Complex<Real> value) {
  const Real re = part_of<Real>(factor.re);
  const Real im = part_of<Real>(factor.im);
  const Complex<Real> straight{times(re, value.re), times(re, value.im)};
  if (factor.im == 0) return straight;
  // GCC 12 fuses a difference beside a sum with their products, whatever its flags say. Both parts
  // are therefore sums, and the sign is flipped in the bits, where the optimiser leaves it.
  const Real minus_im = part_of<Real>(factor.im ^ (U64{1} << (8 * sizeof(Real) - 1)));
  return {straight.re + times(minus_im, value.im), straight.im + times(im, value.re)};
}

/// Returns `alpha * value + beta * old`. It ignores `old` unless `how.reads_dst` is set.
template <class T>
NDCOPY_HOST_DEVICE T combined(const Combination& how, T value, T old) {
  const T first = scaled(how.alpha, how.conjugate_src ? conjugate(value) : value);
  if (!how.reads_dst) return first;
  const T second = scaled(how.beta, old);
  if constexpr (is_complex<T>) {
    return {first.re + second.re, first.im + second.im};
  } else {
    return first + second;
  }
}

}  // namespace ndcopy::detail
