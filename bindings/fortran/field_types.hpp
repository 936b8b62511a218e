// The types of the module `ndcopy_fields`, component by component.
#pragma once

#include "descriptors.hpp"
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

struct FieldOptions {
  bool pinned;
  bool pooled;
};

struct Counts {
  std::array<int64_t, 4> moved;
  std::array<double, 2> seconds;
  std::array<int64_t, 2> allocated;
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

}  // namespace ndcopy::fortran
