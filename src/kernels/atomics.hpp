// Adds a number to global memory atomically, for the types whose addition a GPU has.
#pragma once

#include "kernels/ops.hpp"

namespace ndcopy::detail {

template <class T>
inline constexpr bool adds_atomically = sizeof(T) >= 4 || is_half<T>;

/// Adds `term` to the aligned number at `address`. The two parts of a complex number are added
/// separately. A CPU runs the threads of a kernel one after another, and so adds plainly.
/// `owns_word` allows an addition of -0 to the other half of the aligned word around a 16-bit
/// float.
template <class T>
NDCOPY_HOST_DEVICE void add_atomically(U64 address, T term,
                                       [[maybe_unused]] bool owns_word = false) {
  if constexpr (is_complex<T>) {
    add_atomically(address, term.re);
    add_atomically(address + sizeof(term.re), term.im);
  } else {
    [[maybe_unused]] const auto plus_term = [&](T old) {
      using Wide = typename Combine<T>::Wide;
      return convert<T>(convert<Wide>(old) + convert<Wide>(term));
    };
#if defined(__CUDA_ARCH__)
    // The hardware adds only pairs of 16-bit floats at full speed. Adding -0 changes no number.
    if constexpr (is_same<T, Float16> || (is_same<T, BFloat16> && __CUDA_ARCH__ >= 900)) {
      const U32 pair = address % 4 == 0 ? 0x80000000U | term.bits : U32{term.bits} << 16 | 0x8000U;
      if (owns_word && is_same<T, Float16>) {
        asm volatile("red.global.add.noftz.f16x2 [%0], %1;" : : "l"(address & ~U64{3}), "r"(pair));
      }
      if constexpr (is_same<T, BFloat16>) {
        if (owns_word)
          asm volatile("red.global.add.noftz.bf16x2 [%0], %1;"
                       :
                       : "l"(address & ~U64{3}), "r"(pair));
      }
      if (owns_word) return;
    }
    if constexpr (is_same<T, Float16>) {
      asm volatile("red.global.add.noftz.f16 [%0], %1;" : : "l"(address), "h"(term.bits));
    } else if constexpr (is_same<T, BFloat16> && __CUDA_ARCH__ >= 900) {
      asm volatile("red.global.add.noftz.bf16 [%0], %1;" : : "l"(address), "h"(term.bits));
    } else if constexpr (is_same<T, BFloat16>) {
      auto* const bits = reinterpret_cast<U16*>(global(address));
      U16 seen = *bits;
      for (U16 assumed = ~seen; seen != assumed;) {
        assumed = seen;
        seen = atomicCAS(bits, assumed, plus_term({assumed}).bits);
      }
    } else {
      using Word = std::conditional_t<is_same<T, I64>, U64, T>;
      atomicAdd(reinterpret_cast<Word*>(global(address)), static_cast<Word>(term));
    }
#elif defined(__HIP_DEVICE_COMPILE__)
    if constexpr (is_half<T>) {
      auto* const bits = reinterpret_cast<U16*>(global(address));
      U16 seen = *bits;
      while (!__hip_atomic_compare_exchange_weak(bits, &seen, plus_term({seen}).bits,
                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                                 __HIP_MEMORY_SCOPE_AGENT)) {
      }
    } else {
      __hip_atomic_fetch_add(reinterpret_cast<T*>(global(address)), term, __ATOMIC_RELAXED,
                             __HIP_MEMORY_SCOPE_AGENT);
    }
#else
    write(global(address), plus_term(read<T>(global(address))));
#endif
  }
}

}  // namespace ndcopy::detail
