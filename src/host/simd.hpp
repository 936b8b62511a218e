// Declares the host's vector loops, which are compiled for each instruction set and chosen at run
// time.
#pragma once

#include <array>
#include <cstddef>

#include "host/cache.hpp"
#include "kernels/params.hpp"

namespace ndcopy::detail {

/// A matrix whose rows lie anywhere in the source and whose columns lie anywhere in the
/// destination. Each row and each column is at least 16 bytes long.
struct Transposition {
  const int64_t* row_offsets;
  int64_t rows;
  const int64_t* column_offsets;
  int64_t columns;
};

/// Returns the length of the piece that starts at `first`, when the `whole` length of a
/// `Transposition`'s rows or columns is cut into pieces of `usual` elements of `width` bytes. The
/// last piece absorbs a remainder that would be too short.
inline int64_t piece_length(int64_t first, int64_t usual, int64_t whole, int64_t width) {
  return (whole - first - usual) * width < 16 ? whole - first : usual;
}

/// Describes how to pick 16 output bytes from several 16-byte loads, which are called terms.
struct Shuffle {
  static constexpr int max_terms = 8;
  static constexpr U8 nothing = 0x80;

  int64_t dst_offset;
  int terms;
  std::array<int64_t, max_terms> src_offsets;
  /// For each term and each output byte, this holds the byte of the load to take, or `nothing`.
  std::array<std::array<U8, 16>, max_terms> picks;
};

struct Repeat {
  int64_t count;
  int64_t dst_step;
  int64_t src_step;
};

struct SimdLoops {
  /// These advance `ahead` by one step for each line that they write.
  using Transpositions = std::array<void (*)(std::byte* dst, const std::byte* src,
                                             const Transposition& matrix, Lookahead& ahead),
                                    5>;
  static constexpr int64_t max_columns_ahead = 16;

  /// Copies as memcpy does, but whole cache lines bypass the cache. The caller must call
  /// `finish_streaming` afterwards.
  void (*stream)(std::byte* dst, const std::byte* src, int64_t bytes);
  /// Makes streamed bytes visible to other threads and devices.
  void (*finish_streaming)();
  /// Transposes a matrix. The index is log2 of the element's width.
  std::array<void (*)(std::byte* dst, const std::byte* src, const Transposition& matrix), 5>
      transpose;
  /// Transposes a matrix whose columns have at least a cache line's bytes, and prefetches them. It
  /// reads the offsets of up to `max_columns_ahead` columns past the last.
  Transpositions prefetch_and_transpose;
  /// Transposes a matrix whose columns are whole cache lines, and bypasses the cache. The caller
  /// must call `finish_streaming` afterwards.
  Transpositions stream_transposed;
  void (*shuffle)(std::byte* dst, const std::byte* src, const Shuffle& shuffle, Repeat repeat);
  /// Fills at least a cache line's bytes with the pattern in `line`, whose period divides both
  /// `bytes` and the address.
  void (*fill)(std::byte* dst, const std::byte* line, int64_t bytes);
  /// Highway's name for the vectors that the transpositions use, or "scalar".
  const char* instruction_set;
};

const SimdLoops& simd_loops();

}  // namespace ndcopy::detail
