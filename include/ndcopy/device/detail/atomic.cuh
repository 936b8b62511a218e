// Atomic updates of one element: the hardware's instruction where it has one, and otherwise a loop
// of compare-and-swap.
#pragma once

#include "ndcopy/device/reduction.cuh"

namespace ndcopy::device::detail {

/// Returns what the word held.
template <class Word>
NDCOPY_DEVICE Word compare_and_swap(Word* word, Word expected, Word desired) {
#if defined(__CUDACC__)
  if constexpr (sizeof(Word) == 1) {
    // The hardware swaps no single byte. The other three keep their values, atomically.
    const auto index = static_cast<U32>(reinterpret_cast<U64>(word) % 4);
    auto* const outer = reinterpret_cast<U32*>(word - index);
    U32 seen = *static_cast<volatile U32*>(outer);
    while (static_cast<Word>(seen >> 8 * index) == expected) {
      const U32 before = seen;
      seen = atomicCAS(outer, before, before ^ (static_cast<U32>(expected ^ desired) << 8 * index));
      if (seen == before) break;
    }
    return static_cast<Word>(seen >> 8 * index);
  } else {
    return atomicCAS(word, expected, desired);
  }
#elif defined(__HIP__)
  __hip_atomic_compare_exchange_strong(word, &expected, desired, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return expected;
#else
  __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

/// Replaces `*element` by `update(*element)`.
template <class T, class Update>
NDCOPY_DEVICE void update_atomically(T* element, const Update& update) {
  using Word = Unsigned<sizeof(T)>;
  auto* const word = reinterpret_cast<Word*>(element);
  // Swapping 0 for 0 is an atomic read; a plain one would race with the other threads.
  Word seen = compare_and_swap(word, Word{0}, Word{0});
  for (;;) {
    const Word before = seen;
    seen =
        compare_and_swap(word, before, scalar::bit_cast<Word>(update(scalar::bit_cast<T>(before))));
    if (seen == before) return;
  }
}

/// Whether `apply_instruction` takes this functor and stored type.
template <class Functor, class T>
inline constexpr bool has_instruction =
    (is_same<Functor, Sum> && (scalar::is_native_float<T> || scalar::is_complex<T>)) ||
    (is_one_of<Functor, Sum, Min, Max> && is_integer<T> && sizeof(T) >= 4);

/// A complex sum is atomic part by part.
template <class Functor, class T>
NDCOPY_DEVICE void apply_instruction(T* element, T value) {
  if constexpr (scalar::is_complex<T>) {
    apply_instruction<Functor>(&element->re, value.re);
    apply_instruction<Functor>(&element->im, value.im);
  } else {
#if defined(__CUDACC__)
    if constexpr (scalar::is_native_float<T>) {
      atomicAdd(element, value);
    } else {
      constexpr bool needs_sign = !is_same<Functor, Sum> && static_cast<T>(-1) < static_cast<T>(1);
      using Word = If<needs_sign, If<sizeof(T) == 4, int, I64>, Unsigned<sizeof(T)>>;
      auto* const word = reinterpret_cast<Word*>(element);
      if constexpr (is_same<Functor, Sum>) atomicAdd(word, static_cast<Word>(value));
      if constexpr (is_same<Functor, Min>) atomicMin(word, static_cast<Word>(value));
      if constexpr (is_same<Functor, Max>) atomicMax(word, static_cast<Word>(value));
    }
#elif defined(__HIP__)
    constexpr int scope = __HIP_MEMORY_SCOPE_AGENT;
    if constexpr (is_same<Functor, Sum>)
      __hip_atomic_fetch_add(element, value, __ATOMIC_RELAXED, scope);
    if constexpr (is_same<Functor, Min>)
      __hip_atomic_fetch_min(element, value, __ATOMIC_RELAXED, scope);
    if constexpr (is_same<Functor, Max>)
      __hip_atomic_fetch_max(element, value, __ATOMIC_RELAXED, scope);
#else
    update_atomically(element, [&](T old) { return Functor{}(old, value); });
#endif
  }
}

}  // namespace ndcopy::device::detail
