// Describes the host's caches, and prefetches into them. A *streamed* store is a non-temporal one,
// which goes to memory without passing through the cache.
#pragma once

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <cstddef>
#include <span>

#include "support/integers.hpp"

namespace ndcopy::detail {

inline constexpr int64_t cache_line = 64;
/// Memory is prefetched this far ahead of a copy.
inline constexpr int64_t lead_bytes = 8 * kib;

/// The hardware prefetcher works within a page, so more lines are in flight if several pages are
/// read in turn.
inline constexpr int64_t page_bytes = 4 * kib;
inline constexpr int64_t interleaved_pages = 4;
inline constexpr int64_t page_group_bytes = interleaved_pages * page_bytes;

inline bool is_amd_core() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

/// Returns which of a run's `count` pieces to copy at step `turn`, so that the pages of each whole
/// group advance together. A page has `per_page` pieces, which is a power of two.
constexpr int64_t interleaved(int64_t turn, int64_t count, int64_t per_page) {
  const int64_t per_group = interleaved_pages * per_page;
  const int64_t within = turn & (per_group - 1);
  const int64_t first = turn - within;
  if (first + per_group > count) return turn;
  return first + within % interleaved_pages * per_page + within / interleaved_pages;
}

/// Returns the distance to the start of the next cache line, or 0 at the start of a line.
inline int64_t bytes_to_line(uintptr_t address) {
  return static_cast<int64_t>((0 - address) % cache_line);
}

template <int Locality>
inline void prefetch_to_read(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, Locality);
  // GCC may delete the calls of a function that has no other effect than a prefetch.
  asm volatile("");
}

/// Prefetches the line of `address` into the second-level cache, which can have three times as many
/// misses outstanding as the first level.
inline void prefetch_line(uintptr_t address) { prefetch_to_read<2>(address); }

/// Prefetches the line of `address` into the first-level cache. A core fetches the lines of its
/// stores almost one at a time, so stores to short runs gain from this even within the caches.
inline void prefetch_near(uintptr_t address) { prefetch_to_read<3>(address); }

inline void prefetch_near(uintptr_t begin, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += cache_line) prefetch_near(begin + at);
}

/// Prefetches a line for exclusive ownership, which a write would otherwise have to wait for.
inline void prefetch_to_write(uintptr_t address) {
#ifdef __x86_64__
  // The builtin prefetches only for reading, unless the whole build assumes this instruction.
  // Processors that lack the instruction ignore it.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(reinterpret_cast<const void*>(address), 1);
#endif
}

/// Returns whether `demote_lines` has any effect, as it has on Intel's servers since 2023.
inline bool can_demote_lines() {
#ifdef __x86_64__
  unsigned a = 0;
  unsigned b = 0;
  unsigned features = 0;
  unsigned d = 0;
  return __get_cpuid_count(7, 0, &a, &b, &features, &d) != 0 && (features & bit_CLDEMOTE) != 0;
#else
  return false;
#endif
}

/// Moves the lines of a range from the core's own caches to the shared one.
inline void demote_lines([[maybe_unused]] uintptr_t begin, [[maybe_unused]] uintptr_t end) {
#ifdef __x86_64__
  for (uintptr_t line = begin / cache_line * cache_line; line < end; line += cache_line)
    asm volatile("cldemote (%0)" : : "r"(line));
#endif
}

inline void prefetch_lines(uintptr_t begin, uintptr_t end) {
  for (uintptr_t line = begin / cache_line * cache_line; line < end; line += cache_line)
    prefetch_line(line);
}

/// Prefetches the lines that a streamed run covers only in part, since those cannot bypass the
/// cache.
inline void prefetch_ends(uintptr_t begin, uintptr_t end) {
  if (begin % cache_line != 0) prefetch_line(begin);
  if (end % cache_line != 0) prefetch_line(end - 1);
}

/// Prefetches the rows of a tile, a line at a time.
class Lookahead {
 public:
  /// If the tile `continues` the rows of the previous tile, the lines that the two share are not
  /// prefetched again.
  Lookahead(const std::byte* first, std::span<const int64_t> row_offsets, int64_t row_bytes,
            bool continues)
      : first_(address_of(first)),
        row_(row_offsets.data()),
        last_(row_ + row_offsets.size()),
        row_bytes_(row_bytes),
        skipped_(continues ? cache_line - 1 : 0) {}

  /// Prefetches one more line, or returns false if none is left.
  bool step() {
    if (line_ >= end_) {
      if (row_ == last_) return false;
      const uintptr_t begin = first_ + *row_++;
      line_ = (begin + skipped_) / cache_line * cache_line;
      end_ = begin + row_bytes_;
    }
    prefetch_line(line_);
    line_ += cache_line;
    return true;
  }

  void advance(int64_t lines) {
    while (lines-- > 0) step();
  }

  void finish() {
    while (step()) {
    }
  }

 private:
  uintptr_t first_;
  const int64_t* row_;
  const int64_t* last_;
  int64_t row_bytes_;
  int64_t skipped_;
  uintptr_t line_ = 0;
  uintptr_t end_ = 0;
};

}  // namespace ndcopy::detail
