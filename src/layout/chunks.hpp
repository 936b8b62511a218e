// Cuts a copy into chunks that fit scratch.
#pragma once

#include <vector>

#include "layout/layout.hpp"

namespace ndcopy::detail {

/// Cuts a layout into pieces of bounded size, in the order of its axes: the fast axes stay whole,
/// one is split, and the slow ones are looped over. Pieces are computed on demand.
class Chunks {
 public:
  /// With `broadcast_is_free`, axes that the source repeats do not count towards `max_elements`;
  /// they must then come first.
  Chunks(const Layout& layout, int64_t max_elements, bool broadcast_is_free = false);

  [[nodiscard]] int64_t size() const { return size_; }
  /// Returns a chunk, which keeps the order of the axes and may have unit axes. No chunk is larger
  /// than the first.
  [[nodiscard]] Layout operator[](int64_t index) const;

  /// Joins consecutive chunks into larger ones of at most `max_elements`, or of one chunk each.
  [[nodiscard]] Chunks joined(int64_t max_elements) const;

  /// Stands for all the chunks that have the same extents, and whose offsets leave the same
  /// remainders.
  struct Class {
    int64_t example;  // The index of one of them.
    int64_t members;
  };

  /// Sorts the chunks by their extents and by each side's offset modulo a period, in a time that
  /// does not grow with their number. The periods are powers of two; 1 ignores that side.
  [[nodiscard]] std::vector<Class> classes(int64_t dst_period, int64_t src_period) const;

 private:
  void set_step(int64_t step);

  Layout whole_;
  bool broadcast_is_free_;
  int64_t elements_per_index_ = 1;  // Of the axis that is split, as far as they count.
  int split_ = 0;                   // The axis that is split, or the rank if there is one chunk.
  int64_t step_ = 1;
  int64_t pieces_ = 1;
  int64_t size_ = 1;
};

}  // namespace ndcopy::detail
