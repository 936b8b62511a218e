// Converts between `float` and the floats of 8 and 16 bits, with the instructions that x86 has for
// binary16. number_loops.cpp includes this file once for each instruction set, so it has no guard.
#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ndcopy/detail/scalar.hpp"

HWY_BEFORE_NAMESPACE();
namespace ndcopy::detail::HWY_NAMESPACE::half_vectors {

// Each of these two converts `count` elements in steps, of which the last overlaps the one before
// it. It does nothing and returns false if they are too few for one step.
template <class From>
HWY_INLINE bool widen(std::byte* dst, const std::byte* src, int64_t count);
template <class To, bool Saturates>
HWY_INLINE bool narrow(std::byte* dst, const std::byte* src, int64_t count);

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !defined(HWY_DISABLE_F16C)
// On these targets Highway uses the CPU's own conversions, which round to nearest even. On others
// it truncates.
constexpr bool are_available = true;

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Halves = hn::Rebind<hwy::float16_t, Floats>;
using HalfBits = hn::RebindToUnsigned<Halves>;
constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(Floats{}));

/// The bits of an e4m3 number make a binary16 number that is smaller by this factor.
constexpr float e4m3_scale = 256;

template <class From>
HWY_INLINE hn::Vec<HalfBits> load_as_half_bits(const std::byte* src) {
  const HalfBits tag;
  if constexpr (is_same<From, Float16>) {
    return hn::LoadU(tag, reinterpret_cast<const U16*>(src));
  } else {
    const auto bytes = hn::LoadU(hn::Rebind<U8, HalfBits>{}, reinterpret_cast<const U8*>(src));
    const auto upper = hn::ShiftLeft<8>(hn::PromoteTo(tag, bytes));
    if constexpr (is_same<From, Float8E5M2>) return upper;
    const auto shifted = hn::ShiftRight<1>(hn::BitCast(hn::RebindToSigned<HalfBits>{}, upper));
    const auto number = hn::And(hn::BitCast(tag, shifted), hn::Set(tag, 0xbf80));
    // Only the magnitude of NaN, which is all ones, carries into the exponent's highest bit.
    return hn::Or(number, hn::And(hn::Add(number, hn::Set(tag, 0x80)), hn::Set(tag, 0x4000)));
  }
}

template <class From>
HWY_INLINE bool widen(std::byte* dst, const std::byte* src, int64_t count) {
  if (count < lanes) return false;
  for (int64_t next = 0; next < count; next += lanes) {
    const int64_t i = std::min(next, count - lanes);
    const auto bits = load_as_half_bits<From>(src + i * int64_t{sizeof(From)});
    auto values = hn::PromoteTo(Floats{}, hn::BitCast(Halves{}, bits));
    if (is_same<From, Float8E4M3FN>) values = hn::Mul(values, hn::Set(Floats{}, e4m3_scale));
    hn::StoreU(values, Floats{}, reinterpret_cast<float*>(dst) + i);
  }
  return true;
}

/// Converts floats to binary16 on their way to `To`. For 8 bits they are first rounded to odd at
/// six bits of fraction. Binary16 holds those exactly down to the numbers that become 0, so only
/// the last step rounds.
template <class To>
HWY_INLINE hn::Vec<HalfBits> half_bits_for(const float* src) {
  auto values = hn::LoadU(Floats{}, src);
  if constexpr (is_float8<To>) {
    const hn::RebindToUnsigned<Floats> words;
    const auto bits = hn::BitCast(words, values);
    const auto low = hn::Set(words, (1U << 17) - 1);
    values = hn::BitCast(Floats{}, hn::AndNot(low, hn::Or(bits, hn::Add(hn::And(bits, low), low))));
    if (is_same<To, Float8E4M3FN>) values = hn::Mul(values, hn::Set(Floats{}, 1 / e4m3_scale));
  }
  return hn::BitCast(HalfBits{}, hn::DemoteTo(Halves{}, values));
}

/// Rounds the results of `half_bits_for` to 8 bits, with the overflow and the NaN of `to_float8`.
template <class To, bool Saturates, class Tag>
HWY_INLINE hn::Vec<Tag> round_to_float8(Tag tag, hn::Vec<Tag> bits) {
  constexpr bool is_e4m3 = is_same<To, Float8E4M3FN>;
  constexpr int dropped = is_e4m3 ? 7 : 8;
  const auto magnitude = hn::And(bits, hn::Set(tag, 0x7fff));
  const auto odd = hn::And(hn::ShiftRight<dropped>(magnitude), hn::Set(tag, 1));
  const auto raised = hn::Add(hn::Add(magnitude, odd), hn::Set(tag, (1 << (dropped - 1)) - 1));
  const auto limit = hn::Set(tag, (is_e4m3 ? 0x7e : 0x7b) + (Saturates ? 0 : 1));
  const auto is_nan = hn::Gt(magnitude, hn::Set(tag, 0x7c00));
  const auto number = hn::IfThenElse(is_nan, hn::Set(tag, is_e4m3 ? 0x7f : 0x7e),
                                     hn::Min(hn::ShiftRight<dropped>(raised), limit));
  return hn::Or(number, hn::And(hn::ShiftRight<8>(bits), hn::Set(tag, 0x80)));
}

template <class To, bool Saturates>
HWY_INLINE bool narrow(std::byte* dst, const std::byte* src, int64_t count) {
  constexpr int64_t step = is_float8<To> ? 2 * lanes : lanes;
  if (count < step) return false;
  const auto* const floats = reinterpret_cast<const float*>(src);
  for (int64_t next = 0; next < count; next += step) {
    const int64_t i = std::min(next, count - step);
    if constexpr (is_float8<To>) {
      const hn::Twice<HalfBits> tag;
      const hn::Rebind<U8, decltype(tag)> bytes;
      const auto bits =
          hn::Combine(tag, half_bits_for<To>(floats + i + lanes), half_bits_for<To>(floats + i));
      const auto rounded = hn::BitCast(hn::RebindToSigned<decltype(tag)>{},
                                       round_to_float8<To, Saturates>(tag, bits));
      hn::StoreU(hn::DemoteTo(bytes, rounded), bytes, reinterpret_cast<U8*>(dst) + i);
    } else {
      hn::StoreU(half_bits_for<To>(floats + i), HalfBits{}, reinterpret_cast<U16*>(dst) + i);
    }
  }
  return true;
}
#else
constexpr bool are_available = false;
#endif

}  // namespace ndcopy::detail::HWY_NAMESPACE::half_vectors
HWY_AFTER_NAMESPACE();
