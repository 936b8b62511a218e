// Packs: a few neighbouring elements in registers, and the accesses that move them.
#pragma once

#include "ndcopy/device/number.cuh"

namespace ndcopy::device::detail {

/// The widest access of one thread, in bytes.
inline constexpr int widest_access = 16;

NDCOPY_HOST_DEVICE constexpr bool is_access_size(U64 bytes) {
  return bytes <= widest_access && (bytes & (bytes - 1)) == 0;
}

#if defined(__CUDACC__)
/// The compiler splits a vector store written in C++ if it can then
/// share code with a narrow one.

NDCOPY_DEVICE void store_whole(uint4* to, const uint4& v) {
  if (is_shared(to)) {
    const auto address = static_cast<U32>(__cvta_generic_to_shared(to));
    asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(v.x), "r"(v.y),
                 "r"(v.z), "r"(v.w)
                 : "memory");
  } else if (is_global(to)) {
    const auto address = static_cast<U64>(__cvta_generic_to_global(to));
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(v.x), "r"(v.y),
                 "r"(v.z), "r"(v.w)
                 : "memory");
  } else {
    *to = v;
  }
}
#endif

/// `Bytes` of memory of any type, moved in accesses as wide as `Alignment`.
template <int Bytes, int Alignment>
struct alignas(Alignment) Words {
  using Word = Unsigned<smaller(Alignment, 4)>;
  static constexpr int count = Bytes / sizeof(Word);
  Word words[count];

  // A struct of our own would be loaded member by member.
  static NDCOPY_DEVICE Words load(const void* from) {
#if defined(__CUDACC__)
    Words result;
    NDCOPY_UNROLL
    for (int i = 0; i < Bytes / Alignment; ++i) {
      Word* const to = result.words + i * (Alignment / sizeof(Word));
      if constexpr (Alignment == 16) {
        const uint4 v = static_cast<const uint4*>(from)[i];
        to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w;
      } else if constexpr (Alignment == 8) {
        const U64 v = static_cast<const U64*>(from)[i];
        to[0] = static_cast<U32>(v), to[1] = static_cast<U32>(v >> 32);
      } else {
        to[0] = static_cast<const Word*>(from)[i];
      }
    }
    return result;
#elif defined(__HIP__)
    Words result;
    __builtin_memcpy(&result, static_cast<const Words*>(from), Bytes);
    return result;
#else
    note_access(from, Alignment);
    Words result;
    __builtin_memcpy(&result, from, Bytes);
    return result;
#endif
  }

  /// With `MayBeLocal` it asks nothing about `to`, which would keep an array out of the registers.
  template <bool MayBeLocal>
  NDCOPY_DEVICE void store(void* to) const {
#if defined(__CUDACC__)
    NDCOPY_UNROLL
    for (int i = 0; i < Bytes / Alignment; ++i) {
      const Word* const from = words + i * (Alignment / sizeof(Word));
      if constexpr (Alignment == 16 && MayBeLocal) {
        static_cast<uint4*>(to)[i] = {from[0], from[1], from[2], from[3]};
      } else if constexpr (Alignment == 16) {
        store_whole(static_cast<uint4*>(to) + i, {from[0], from[1], from[2], from[3]});
      } else if constexpr (Alignment == 8) {
        static_cast<U64*>(to)[i] = U64{from[1]} << 32 | from[0];
      } else {
        static_cast<Word*>(to)[i] = from[0];
      }
    }
#elif defined(__HIP__)
    __builtin_memcpy(static_cast<Words*>(to), this, Bytes);
#else
    note_access(to, Alignment);
    __builtin_memcpy(to, this, Bytes);
#endif
  }
};

/// `Count` elements of type `T`. Narrow elements share a register.
template <class T, int Count>
class Pack {
 public:
  static constexpr int bytes = Count * sizeof(T);
  /// Whether one access can move the pack, given enough alignment.
  static constexpr bool fits_access = is_access_size(bytes);
  using Whole = Words<bytes, fits_access ? bytes : smaller<int>(alignof(T), widest_access)>;

  [[nodiscard]] NDCOPY_DEVICE Stored<T> get(int index) const {
    if constexpr (per_word > 1) {
      return scalar::bit_cast<Stored<T>>(
          static_cast<Bits>(whole_.words[index / per_word] >> shift(index)));
    } else {
      Own own;
      NDCOPY_UNROLL
      for (int i = 0; i < words_each; ++i) own.words[i] = whole_.words[index * words_each + i];
      return scalar::bit_cast<Stored<T>>(own);
    }
  }

  /// Each element may be set once, in a pack that starts as zeros.
  NDCOPY_DEVICE void set(int index, const Stored<T>& value) {
    if constexpr (per_word > 1) {
      whole_.words[index / per_word] |=
          static_cast<Word>(U32{scalar::bit_cast<Bits>(value)} << shift(index));
    } else {
      const auto own = scalar::bit_cast<Own>(value);
      NDCOPY_UNROLL
      for (int i = 0; i < words_each; ++i) whole_.words[index * words_each + i] = own.words[i];
    }
  }

  static NDCOPY_DEVICE Pack repeat(const Stored<T>& value) {
    Pack pack{};
    NDCOPY_UNROLL
    for (int i = 0; i < Count; ++i) pack.set(i, value);
    return pack;
  }

  /// `at_once` promises that the elements are adjacent, aligned to their total size, and not local.
  static NDCOPY_DEVICE Pack load(const T* first, I64 stride, bool at_once) {
    Pack pack{};
    if (is_one_access || at_once) {
      pack.whole_ = Whole::load(first);
    } else {
      NDCOPY_UNROLL
      for (int i = 0; i < Count; ++i) {
        pack.set(i, scalar::bit_cast<Stored<T>>(Single::load(first + i * stride)));
      }
    }
    return pack;
  }

  NDCOPY_DEVICE void store(T* first, I64 stride, bool at_once) const {
    if (is_one_access || at_once) {
      whole_.template store<is_one_access>(first);
    } else {
      NDCOPY_UNROLL
      for (int i = 0; i < Count; ++i) {
        scalar::bit_cast<Single>(get(i)).template store<true>(first + i * stride);
      }
    }
  }

 private:
  using Word = typename Whole::Word;
  using Bits = Unsigned<sizeof(T)>;
  using Single = Words<sizeof(T), smaller<int>(alignof(T), widest_access)>;
  static constexpr bool is_one_access = is_same<Whole, Single>;
  static constexpr int element_bytes = sizeof(T);
  static constexpr int word_bytes = sizeof(Word);
  static constexpr int per_word = word_bytes / element_bytes;
  static constexpr int words_each = larger(element_bytes / word_bytes, 1);
  struct Own {
    Word words[words_each];
  };

  static NDCOPY_DEVICE int shift(int index) { return index % per_word * 8 * element_bytes; }

  Whole whole_;
};

}  // namespace ndcopy::device::detail
