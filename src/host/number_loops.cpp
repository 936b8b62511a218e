// The compiler vectorises these loops from the same scalar code that the GPU runs. Highway compiles
// this file once for each instruction set.
#include "host/number_loops.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "host/byte_tables.hpp"
#include "kernels/arithmetic.hpp"
#include "kernels/saturation.hpp"

// Tells the compiler that the iterations of the next loop are independent, since each touches only
// its own element.
#if defined(__clang__)
#define NDCOPY_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define NDCOPY_INDEPENDENT _Pragma("GCC ivdep")
#endif

// There are three hundred loops, so the older x86 processors share the baseline's, and those with
// SVE share NEON's.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/number_loops.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come before Highway's other headers.
#include <hwy/highway.h>

#include "host/half_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace ndcopy::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
HWY_INLINE T load(const std::byte* src, int64_t index) {
  if constexpr (is_complex<T>) {
    // The compiler does not vectorise the copy of a whole struct.
    return {load<decltype(T::re)>(src, 2 * index), load<decltype(T::re)>(src, 2 * index + 1)};
  } else {
    T value;
    std::memcpy(&value, src + index * int64_t{sizeof(T)}, sizeof(T));
    return value;
  }
}

template <class T>
HWY_INLINE void store(std::byte* dst, int64_t index, T value) {
  if constexpr (is_complex<T>) {
    store(dst, 2 * index, value.re);
    store(dst, 2 * index + 1, value.im);
  } else {
    std::memcpy(dst + index * int64_t{sizeof(T)}, &value, sizeof(T));
  }
}

template <int64_t Count, class To, class From, To (*Function)(From)>
HWY_INLINE void apply_step(std::byte* dst, const std::byte* src, int64_t first) {
  dst += first * int64_t{sizeof(To)};
  src += first * int64_t{sizeof(From)};
  NDCOPY_INDEPENDENT
#pragma GCC unroll 1
  for (int64_t i = 0; i < Count; ++i) store(dst, i, Function(load<From>(src, i)));
}

/// Takes long steps and then short ones. Unless it works in place, the last overlaps the one before
/// it, so that no element is left to scalar code.
template <class To, class From, To (*Function)(From)>
HWY_NOINLINE void apply_row(std::byte* dst, const std::byte* src, int64_t count) {
  constexpr int64_t long_step = 64 / std::min({sizeof(To), sizeof(From), sizeof(double)});
  constexpr int64_t short_step = std::min(long_step, min_vector_elements);
  int64_t i = 0;
  if constexpr (long_step > short_step) {
    for (; i + long_step <= count; i += long_step)
      apply_step<long_step, To, From, Function>(dst, src, i);
  }
  const int64_t last = count - short_step;
  for (const int64_t end = dst != src && last >= 0 ? count : last + 1; i < end; i += short_step) {
    apply_step<short_step, To, From, Function>(dst, src, std::min(i, last));
  }
  for (; i < count; ++i) {
    store(dst, i, Function(load<From>(src, i)));
    // This keeps the compiler from making a third vector loop.
    asm volatile("");
  }
}

template <class From>
HWY_NOINLINE void widen_row(std::byte* dst, const std::byte* src, int64_t count) {
  if (half_vectors::widen<From>(dst, src, count)) return;
  for (int64_t i = 0; i < count; ++i) store(dst, i, widen(load<From>(src, i)));
}

template <class To, bool Saturates = false>
HWY_NOINLINE void narrow_row(std::byte* dst, const std::byte* src, int64_t count) {
  if (half_vectors::narrow<To, Saturates>(dst, src, count)) return;
  for (int64_t i = 0; i < count; ++i) {
    store(dst, i, convert_saturating_float8<To>(load<float>(src, i), Saturates));
  }
}

/// Whether a float holds both limits of `To` exactly.
template <class To, class From>
constexpr bool is_clamped_as_float =
    is_native_float<From> && std::is_integral_v<To> && sizeof(To) < sizeof(From);

/// GCC turns the clamps of `saturate` into a chain of masks, which takes twice as long as this.
template <class To, class From>
HWY_NOINLINE void clamp_row(std::byte* dst, const std::byte* src, int64_t count) {
  const hn::ScalableTag<From> wide;
  const hn::RebindToUnsigned<decltype(wide)> words;
  const hn::Rebind<std::make_unsigned_t<To>, decltype(wide)> narrow;
  const auto low = hn::Set(wide, std::numeric_limits<To>::lowest());
  const auto high = hn::Set(wide, std::numeric_limits<To>::max());
  // The numbers around this one are 1 apart, so adding it leaves an integer in the lowest bits.
  const auto shift = hn::Set(wide, From{1.5} / std::numeric_limits<From>::epsilon());
  const auto lanes = static_cast<int64_t>(hn::Lanes(wide));
  if (count < lanes) {
    for (int64_t i = 0; i < count; ++i) store(dst, i, convert<To>(load<From>(src, i)));
    return;
  }
  for (int64_t next = 0; next < count; next += lanes) {
    const int64_t i = std::min(next, count - lanes);
    const auto values = hn::LoadU(wide, reinterpret_cast<const From*>(src) + i);
    const auto clamped =
        std::is_signed_v<To>
            ? hn::IfThenElseZero(hn::Eq(values, values), hn::Min(hn::Max(values, low), high))
            : hn::IfThenElseZero(hn::Gt(values, low), hn::Min(values, high));
    const auto bits = hn::BitCast(words, hn::Add(hn::Trunc(clamped), shift));
    hn::StoreU(hn::TruncateTo(narrow, bits), narrow,
               reinterpret_cast<std::make_unsigned_t<To>*>(dst) + i);
  }
}

/// Converts bytes through tables, which is several times as fast as the arithmetic of 8-bit floats.
template <class To, class From>
HWY_NOINLINE void look_up_row(std::byte* dst, const std::byte* src, int64_t count) {
  alignas(16) static const auto tables = [] {
    std::array<ByteTable, sizeof(To)> made{};
    for (size_t value = 0; value < made[0].size(); ++value) {
      const auto result =
          bit_cast<std::array<U8, sizeof(To)>>(convert<To>(bit_cast<From>(static_cast<U8>(value))));
      for (size_t k = 0; k < sizeof(To); ++k) made[k][value] = result[k];
    }
    return made;
  }();
  static const LookupFunction look_up = lookup_function(sizeof(To));
  look_up(dst, src, count, tables.data());
}

template <class To, class From>
void convert_row(std::byte* dst, const std::byte* src, int64_t count);

/// Converts in two passes, the first of which gives floats.
template <class To, class From>
void convert_through_floats(RowFunction first, std::byte* dst, const std::byte* src,
                            int64_t count) {
  constexpr int64_t block = 256;
  alignas(64) std::byte floats[block * sizeof(float)];
  for (int64_t done = 0; done < count; done += block) {
    const int64_t length = std::min(block, count - done);
    first(floats, src + done * int64_t{sizeof(From)}, length);
    convert_row<To, float>(dst + done * int64_t{sizeof(To)}, floats, length);
  }
}

template <class T>
constexpr bool fits_binary16 = is_same<T, Float16> || is_float8<T>;

template <class To, class From>
void convert_row(std::byte* dst, const std::byte* src, int64_t count) {
  constexpr bool widens = half_vectors::are_available && fits_binary16<From>;
  // From 8 bytes to an 8-bit float, one pass is faster than two.
  constexpr bool narrows =
      half_vectors::are_available && fits_binary16<To> && sizeof(From) <= 4 * sizeof(To);
  // With AVX2, two passes through floats are faster than two tables.
  constexpr size_t max_tables = HWY_TARGET == HWY_AVX2 ? 1 : 2;
  constexpr bool is_looked_up =
      sizeof(From) == 1 && sizeof(To) <= max_tables && (is_float8<From> || is_float8<To>);
  if constexpr (is_complex<From>) {
    convert_row<decltype(To::re), decltype(From::re)>(dst, src, 2 * count);
  } else if constexpr (is_looked_up) {
    look_up_row<To, From>(dst, src, count);
  } else if constexpr (widens && is_same<To, float>) {
    widen_row<From>(dst, src, count);
  } else if constexpr (widens) {
    convert_through_floats<To, From>(widen_row<From>, dst, src, count);
  } else if constexpr (narrows && is_same<From, float>) {
    narrow_row<To>(dst, src, count);
  } else if constexpr (narrows) {
    convert_through_floats<To, From>(apply_row<float, From, before_rounding<From>>, dst, src,
                                     count);
  } else if constexpr (is_clamped_as_float<To, From>) {
    clamp_row<To, From>(dst, src, count);
  } else if constexpr (is_half<From> && is_clamped_as_float<To, float> && std::is_signed_v<To>) {
    convert_through_floats<To, From>(convert_row<float, From>, dst, src, count);
  } else {
    apply_row<To, From, convert<To, From>>(dst, src, count);
  }
}

template <class From>
HWY_INLINE Float8E4M3FN saturated_e4m3(From value) {
  return convert_saturating_float8<Float8E4M3FN>(value, true);
}

template <class T, bool RepeatsScale, bool RepeatsBias>
void scale_elements(std::byte* dst, const std::byte* values, const std::byte* scales,
                    const std::byte* biases, int64_t count) {
  const T scale = load<T>(scales, 0);
  const T bias = load<T>(biases, 0);
  NDCOPY_INDEPENDENT
  for (int64_t i = 0; i < count; ++i) {
    store(dst, i,
          scale_and_add(load<T>(values, i), RepeatsScale ? scale : load<T>(scales, i),
                        RepeatsBias ? bias : load<T>(biases, i)));
  }
}

template <class T>
void scale_row(std::byte* dst, const std::byte* values, CoefficientRow scales,
               CoefficientRow biases, int64_t count) {
  constexpr std::array loops{scale_elements<T, false, false>, scale_elements<T, false, true>,
                             scale_elements<T, true, false>, scale_elements<T, true, true>};
  loops[(scales.repeats ? 2 : 0) + (biases.repeats ? 1 : 0)](dst, values, scales.data, biases.data,
                                                             count);
}

/// Integers wrap, so the low bits of a sum in 64 bits are those of a sum in their own width.
template <class T>
HWY_INLINE T combined_in_own_type(const Combination& how, T value, T old) {
  if constexpr (std::is_integral_v<T>) {
    using Word = std::conditional_t<sizeof(T) == 8, U64, U32>;
    return static_cast<T>(static_cast<T>(how.alpha.re) * Word{value} +
                          static_cast<T>(how.beta.re) * Word{old});
  } else {
    return combined(how, value, old);
  }
}

template <class T>
void combine_row(const Combination& combination, std::byte* dst, const std::byte* values,
                 const std::byte* old, int64_t count) {
  // The compiler knows that the stores cannot change a local copy.
  const Combination how = combination;
  NDCOPY_INDEPENDENT
  for (int64_t i = 0; i < count; ++i) {
    store(dst, i,
          combined_in_own_type(how, load<T>(values, i), how.reads_dst ? load<T>(old, i) : T{}));
  }
}

/// Returns the unsigned type of an integer's size, whose loops serve both, and else `T`.
template <class T>
auto without_sign() {
  if constexpr (std::is_integral_v<T>) {
    return std::make_unsigned_t<T>{};
  } else {
    return T{};
  }
}

template <class To, class From>
RowFunction conversion() {
  using Unsigned = decltype(without_sign<To>());
  if constexpr (is_same<Unsigned, decltype(without_sign<From>())> ||
                (is_complex<From> && !is_complex<To>)) {
    return nullptr;
  } else if constexpr (std::is_integral_v<From> || is_same<From, Bool8>) {
    return convert_row<Unsigned, From>;
  } else {
    return convert_row<To, From>;
  }
}

template <class From>
NumberLoops loops_of() {
  using T = decltype(without_sign<From>());
  NumberLoops loops{.convert_to = {},
                    .saturate_to_e4m3 = nullptr,
                    .remove_infinities = nullptr,
                    .swap = apply_row<T, T, swap_bytes<T>>,
                    .negate = apply_row<T, T, negate<T>>,
                    .conjugate = nullptr,
                    .combine = nullptr,
                    .scale = nullptr};
  if constexpr (is_complex<T>) loops.conjugate = apply_row<T, T, conjugate<T>>;
  if constexpr (!is_float8<T> && !is_half<T> && !is_same<T, Bool8>) loops.combine = combine_row<T>;
  if constexpr (is_native_float<T>) loops.scale = scale_row<T>;
  if constexpr (half_vectors::are_available && is_same<T, float>) {
    loops.saturate_to_e4m3 = narrow_row<Float8E4M3FN, true>;
  } else if constexpr (!is_complex<T> && !is_same<T, Float8E4M3FN>) {
    loops.saturate_to_e4m3 = apply_row<Float8E4M3FN, From, saturated_e4m3<From>>;
  }
  if constexpr (is_floating_type<T> && !is_same<T, Float8E4M3FN>) {
    loops.remove_infinities = apply_row<T, T, without_infinity<T>>;
  }
  for (const KindInfo& to : kind_table) {
    visit_kind(to.kind, [&](auto tag) {
      loops.convert_to[static_cast<size_t>(to.kind)] =
          conversion<typename decltype(tag)::Type, From>();
    });
  }
  return loops;
}

void make_number_loops(NumberLoops* table) {
  for (const KindInfo& from : kind_table) {
    visit_kind(from.kind, [&](auto tag) {
      table[static_cast<size_t>(from.kind)] = loops_of<typename decltype(tag)::Type>();
    });
  }
}

}  // namespace
}  // namespace ndcopy::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndcopy::detail {

HWY_EXPORT(make_number_loops);

const NumberLoops& number_loops(Kind kind) {
  static const auto table = [] {
    std::array<NumberLoops, kind_table.size()> made{};
    HWY_DYNAMIC_DISPATCH(make_number_loops)(made.data());
    return made;
  }();
  return table[static_cast<size_t>(kind)];
}

}  // namespace ndcopy::detail
#endif
