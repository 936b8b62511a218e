// Loads and stores of a stated width, for the kernels. A GPU faults on a misaligned access. On a
// CPU, the same types let the undefined-behaviour sanitiser find one.
#pragma once

#include "kernels/params.hpp"

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define NDCOPY_UNROLL _Pragma("unroll")
#define NDCOPY_NO_UNROLL _Pragma("unroll 1")
#else
#define NDCOPY_UNROLL
#define NDCOPY_NO_UNROLL
#endif

namespace ndcopy::detail {

template <class T, int N>
struct alignas(sizeof(T) * N) Lanes {
  T lane[N];
};

using Vector = Lanes<U32, 4>;

template <int Bytes>
struct BitsOf {
  using Type = Lanes<U32, Bytes / 4>;
};
template <>
struct BitsOf<1> {
  using Type = U8;
};
template <>
struct BitsOf<2> {
  using Type = U16;
};
template <>
struct BitsOf<4> {
  using Type = U32;
};
template <int Bytes>
using Bits = typename BitsOf<Bytes>::Type;

template <class T>
NDCOPY_HOST_DEVICE T read(const U8* pointer) {
  const Bits<sizeof(T)> bits = *reinterpret_cast<const Bits<sizeof(T)>*>(pointer);
  return bit_cast<T>(bits);
}

template <class T>
NDCOPY_HOST_DEVICE void write(U8* pointer, const T& value) {
  *reinterpret_cast<Bits<sizeof(T)>*>(pointer) = bit_cast<Bits<sizeof(T)>>(value);
}

NDCOPY_HOST_DEVICE U8* global(U64 address) {
#if defined(__HIP_DEVICE_COMPILE__)
  // Address space 1 is global memory. Accesses through other pointers take slower instructions.
  auto* const pointer = (U8*)reinterpret_cast<__attribute__((address_space(1))) U8*>(address);
#else
  auto* const pointer = reinterpret_cast<U8*>(address);
#endif
#if defined(__CUDA_ARCH__)
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

/// `read_global` and `write_global` force the instructions for global memory. In loops that also
/// use shared memory, nvcc forgets the assumption in `global` and emits the slower generic ones.
/// `Widely` lets the cache fetch all of the aligned `wide_fetch_bytes` around the vector.
template <bool Widely = false>
NDCOPY_HOST_DEVICE Vector read_global(U64 address) {
#if defined(__CUDA_ARCH__)
  Vector v;
  if constexpr (Widely && __CUDA_ARCH__ >= 800) {
    asm volatile("ld.global.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.lane[0]), "=r"(v.lane[1]), "=r"(v.lane[2]), "=r"(v.lane[3])
                 : "l"(address));
  } else {
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.lane[0]), "=r"(v.lane[1]), "=r"(v.lane[2]), "=r"(v.lane[3])
                 : "l"(address));
  }
  return v;
#else
  return read<Vector>(global(address));
#endif
}

template <class T>
NDCOPY_HOST_DEVICE void write_global(U64 address, const T& value) {
#if defined(__CUDA_ARCH__)
  const auto bits = bit_cast<Bits<sizeof(T)>>(value);
  if constexpr (sizeof(T) == 1) {
    asm volatile("st.global.u8 [%0], %1;" : : "l"(address), "r"(U32{bits}));
  } else if constexpr (sizeof(T) == 2) {
    asm volatile("st.global.u16 [%0], %1;" : : "l"(address), "h"(bits));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("st.global.u32 [%0], %1;" : : "l"(address), "r"(bits));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("st.global.v2.u32 [%0], {%1, %2};"
                 :
                 : "l"(address), "r"(bits.lane[0]), "r"(bits.lane[1]));
  } else {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
                 :
                 : "l"(address), "r"(bits.lane[0]), "r"(bits.lane[1]), "r"(bits.lane[2]),
                   "r"(bits.lane[3]));
  }
#else
  write(global(address), value);
#endif
}

/// Writes those bytes of `value` that lie in [begin, end).
NDCOPY_HOST_DEVICE void write_part(U8* dst, const Vector& value, int begin, int end) {
  NDCOPY_UNROLL
  for (int word = 0; word < 4; ++word) {
    const int at = word * 4;
    if (at >= begin && at + 4 <= end) {
      write(dst + at, value.lane[word]);
    } else if (at + 4 > begin && at < end) {
      NDCOPY_UNROLL
      for (int i = at; i < at + 4; ++i) {
        if (i >= begin && i < end) dst[i] = static_cast<U8>(value.lane[word] >> (i % 4 * 8));
      }
    }
  }
}

/// Reads `Count` aligned groups of `N` elements. Each has a bit in `inside` for each lane that is
/// wanted, and no other byte is read. The results stay in whole words, because taking one apart
/// would wait for it before the next load is issued.
template <class T, int N, U32 Count>
NDCOPY_HOST_DEVICE void read_groups(const U64 (&address)[Count], const U32 (&inside)[Count],
                                    Bits<sizeof(T) * N> (&groups)[Count]) {
  constexpr U32 all = (1U << N) - 1;
  bool has_parts = false;
  NDCOPY_UNROLL
  for (U32 u = 0; u < Count; ++u) {
    groups[u] = {};
    if (inside[u] == all) groups[u] = read<Bits<sizeof(T) * N>>(global(address[u]));
    has_parts |= inside[u] != all && inside[u] != 0;
  }
  if (!has_parts) return;
  NDCOPY_UNROLL
  for (U32 u = 0; u < Count; ++u) {
    Bits<sizeof(T)> lanes[N] = {};
    NDCOPY_UNROLL
    for (int i = 0; i < N; ++i) {
      if (inside[u] != all && (inside[u] >> i & 1) != 0)
        lanes[i] = read<Bits<sizeof(T)>>(global(address[u]) + i * sizeof(T));
    }
    if (inside[u] != all) groups[u] = bit_cast<Bits<sizeof(T) * N>>(lanes);
  }
}

/// Writes those lanes of an aligned group whose bits are set in `wanted`.
template <class T, int N>
NDCOPY_HOST_DEVICE void write_lanes(U64 address, const Lanes<T, N>& values, U32 wanted) {
  if (wanted == (1U << N) - 1) return write_global(address, values);
  NDCOPY_UNROLL
  for (int i = 0; i < N; ++i) {
    if ((wanted >> i & 1) != 0) write_global(address + i * sizeof(T), values.lane[i]);
  }
}

/// Brings a line into the GPU's second-level cache.
NDCOPY_HOST_DEVICE void prefetch([[maybe_unused]] U64 address) {
#if defined(__CUDA_ARCH__)
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#endif
}

/// Prefetches the sector of a row's first or last byte, if that lies in this slot and the row does
/// not fill it. A sector that is written in part must be read first, and the write would wait.
NDCOPY_HOST_DEVICE void fetch_row_end(U64 row, I64 row_bytes, bool is_first, bool is_last) {
  if (is_first && row % sector_bytes != 0) prefetch(row);
  if (is_last && (row + row_bytes) % sector_bytes != 0) prefetch(row + row_bytes - 1);
}

/// Returns the aligned vector at `address`, with zeros for the bytes that may not be read.
NDCOPY_HOST_DEVICE Vector read_clipped(U64 address, Readable readable) {
  if (address >= readable.begin && address + vector_bytes <= readable.end) {
    return read<Vector>(global(address));
  }
  Vector result{};
  NDCOPY_NO_UNROLL
  for (int i = 0; i < vector_bytes; ++i) {
    const U64 at = address + i;
    const U32 byte = at >= readable.begin && at < readable.end ? *global(at) : 0;
    // Shifting the bytes in from the top needs no indexing, so the vector stays in registers.
    result = {{result.lane[0] >> 8 | result.lane[1] << 24,
               result.lane[1] >> 8 | result.lane[2] << 24,
               result.lane[2] >> 8 | result.lane[3] << 24, result.lane[3] >> 8 | byte << 24}};
  }
  return result;
}

template <int Bytes, U32 N>
NDCOPY_HOST_DEVICE void move_units(const U64 (&dst)[N], const U64 (&src)[N],
                                   const bool (&wanted)[N]) {
  Bits<Bytes> values[N] = {};
  NDCOPY_UNROLL
  for (U32 u = 0; u < N; ++u) {
    if (wanted[u]) values[u] = read<Bits<Bytes>>(global(src[u]));
  }
  NDCOPY_UNROLL
  for (U32 u = 0; u < N; ++u) {
    if (wanted[u]) write_global(dst[u], values[u]);
  }
}

/// Moves aligned words of 1, 2, 4, 8 or 16 bytes, and issues all loads before the first store.
template <U32 N>
NDCOPY_HOST_DEVICE void move_units(U32 width, const U64 (&dst)[N], const U64 (&src)[N],
                                   const bool (&wanted)[N]) {
  if (width == 16) return move_units<16>(dst, src, wanted);
  if (width == 8) return move_units<8>(dst, src, wanted);
  if (width == 4) return move_units<4>(dst, src, wanted);
  if (width == 2) return move_units<2>(dst, src, wanted);
  move_units<1>(dst, src, wanted);
}

/// Adds the offsets of `N` flat indices to their addresses. It handles them together so that each
/// axis is fetched only once.
template <U32 N>
NDCOPY_HOST_DEVICE void walk(const WalkAxis* axes, int rank, U32 (&index)[N], U64 (&dst)[N],
                             U64 (&src)[N]) {
  NDCOPY_NO_UNROLL
  for (int k = 0; k + 1 < rank; ++k) {
    NDCOPY_UNROLL
    for (U32 u = 0; u < N; ++u) {
      const U32 i = axes[k].extent.peel(index[u]);
      dst[u] += i * static_cast<U64>(axes[k].dst);
      src[u] += i * static_cast<U64>(axes[k].src);
    }
  }
  NDCOPY_UNROLL
  for (U32 u = 0; u < N; ++u) {
    dst[u] += index[u] * static_cast<U64>(axes[rank - 1].dst);
    src[u] += index[u] * static_cast<U64>(axes[rank - 1].src);
  }
}

}  // namespace ndcopy::detail
