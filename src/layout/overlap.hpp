#pragma once

#include "layout/layout.hpp"

namespace ndcopy::detail {

enum class Verdict : unsigned char { no, yes, undecided };

/// Steps of search that one question may take: about a millisecond.
inline constexpr int64_t default_overlap_work = 100'000;

/// Whether two elements of the destination share a byte.
Verdict overlaps_itself(const Layout& layout, int64_t work = default_overlap_work);

/// Whether the destination and the source share a byte when they have these bases.
Verdict sides_overlap(const Layout& layout, uintptr_t dst, uintptr_t src,
                      int64_t work = default_overlap_work);

struct Step {
  int64_t extent;
  int64_t stride;  // Positive.
};

/// Runs of bytes, the first of them at `lowest`.
struct Region {
  uintptr_t lowest;
  int64_t run;
  std::span<const Step> steps;
};

/// Whether two regions share a byte. Takes its steps of search from `work`.
Verdict regions_overlap(const Region& a, const Region& b, int64_t& work);

/// Whether every element is copied onto exactly its own bytes.
bool is_in_place(const Layout& layout, uintptr_t dst, uintptr_t src);

}  // namespace ndcopy::detail
