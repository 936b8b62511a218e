// The types of the module `ndcopy_fields`, component by component, and its ranges of blocks.
#pragma once

#include <algorithm>
#include <tuple>

#include "calls.hpp"
#include "ndcopy/field.h"

namespace ndcopy::fortran {

struct Field {
  ndcopy_field* handle;
  int64_t rank;
  Axes extents;
  Axes lower;
  Axes mirror_axes;              // The fastest first.
  std::array<int64_t, 2> codes;  // Each side's type, as a descriptor gives it.
  std::array<int64_t, 2> sizes;
  int64_t ragged;  // Whether the host's strides are not whole elements.
};
static_assert(CFI_MAX_RANK == 15);

inline void remove_dimension(Field& field, int axis) {
  for (Axes* const list : {&field.extents, &field.lower}) {
    std::shift_left(list->begin() + axis, list->end(), 1);
  }
  std::ignore =
      std::remove(field.mirror_axes.begin(), field.mirror_axes.begin() + field.rank, axis);
  --field.rank;
  for (int64_t& other : field.mirror_axes) other -= other > axis ? 1 : 0;
}

struct FieldOptions {
  bool pinned;
  bool pooled;
  ndcopy_mapping mapping;
};

struct Counts {
  std::array<int64_t, 4> moved;
  std::array<double, 2> seconds;
  std::array<int64_t, 2> allocated;
};

struct Sums {
  std::array<int64_t, 10> known;  // In the order of `ndcopy_field_total_counts`.
  std::array<int64_t, 8> spare;
};

struct Group {
  ndcopy_field_group* handle;
  int64_t lower;
  int64_t blocks;
};

struct Chunk {
  const ndcopy_chunk* handle;
  const ndcopy_stream* stream;
  int64_t offset;
  int64_t blocks;
};

/// `[first, last]`, or all if that is absent, counted from 0.
class Blocks {
 public:
  Blocks(const int* given, int64_t lower, int64_t count) : given_(given != nullptr) {
    if (!given_ || given[1] < given[0]) return;
    range_ = {given[0] - lower, given[1] - lower + 1};
    if (range_.start >= 0 && range_.stop <= count) return;
    refuse(NDCOPY_OUT_OF_BOUNDS, "blocks {} to {} are not all within the last dimension, {} to {}",
           given[0], given[1], lower, lower + count - 1);
  }
  Blocks(const int* given, const Field& field)
      : Blocks(given, field.lower[field.rank - 1], field.extents[field.rank - 1]) {}
  Blocks(const int* given, const Group& group) : Blocks(given, group.lower, group.blocks) {}

  [[nodiscard]] const ndcopy_blocks* get() const { return given_ ? &range_ : nullptr; }
  [[nodiscard]] int64_t start() const { return range_.start; }

 private:
  bool given_;
  ndcopy_blocks range_{};
};

}  // namespace ndcopy::fortran
