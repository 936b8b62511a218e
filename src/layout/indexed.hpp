// A gather or scatter reduced to its geometry: one row, repeated at each *position* of the index
// arrays. A side's address moves either with the position or with the index that is found there.
#pragma once

#include "layout/chunks.hpp"
#include "layout/problem.hpp"

namespace ndcopy::detail {

/// What one side's indices do.
struct Lookup {
  bool checked = false;  // Whether there are any. A position with one out of range is skipped.
  bool steers = false;   // Whether they move this side's address.
  int64_t limit = 1;
  int64_t stride = 0;
};

struct Indexed {
  Problem row;
  Axis along{};       // The positions. Its stride is 0 on a side that indices steer.
  int64_t first = 0;  // Where they start in the index arrays.
  Lookup dst;
  Lookup src;

  [[nodiscard]] const Lookup& lookup(Side side) const { return side == Side::dst ? dst : src; }
  Lookup& lookup(Side side) { return side == Side::dst ? dst : src; }
  [[nodiscard]] bool is_empty() const { return row.empty || along.extent == 0; }
  [[nodiscard]] int64_t count() const { return row.layout.count() * along.extent; }
  /// These positions alone, for index arrays that start with them.
  [[nodiscard]] Indexed round(int64_t begin, int64_t positions) const;
};

/// Throws the refusals that depend only on extents, strides, types and factors. A side without
/// indices has null for them.
Indexed make_indexed(const ViewData& dst, const ViewData* dst_indices, const ViewData& src,
                     const ViewData* src_indices, int axis, const Options& options);

/// A layout that only says which bytes each side may touch.
Layout reach_of(const Indexed& copy);

/// The row and the positions as one layout, in the order of one side's memory.
struct Ordered {
  Layout layout;
  int along;  // Which of its axes that is.
};

Ordered in_order_of(const Indexed& copy, Side side);

/// As `Chunks`, in the order of one side's memory.
class IndexedChunks {
 public:
  IndexedChunks(const Indexed& copy, Side side, int64_t max_elements);

  [[nodiscard]] int64_t size() const { return chunks_.size(); }
  [[nodiscard]] Indexed operator[](int64_t index) const;

 private:
  Indexed whole_;
  Ordered ordered_;
  Chunks chunks_;
  Chunks counter_;  // The same cuts, whose destination offset counts positions.
};

/// The two halves of a copy that passes through a dense array.
struct IndexedStages {
  Indexed pack;
  Indexed unpack;
  int64_t bytes;
};

/// Bytes of an element in that array.
int64_t wire_size_of(const Indexed& copy);
/// The array has the order of `side`.
IndexedStages stages_of(const Indexed& copy, Side side);

}  // namespace ndcopy::detail
