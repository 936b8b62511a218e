// Transposes matrices on the host in bands of rows.
#pragma once

#include "host/converter.hpp"
#include "host/simd.hpp"
#include "plan/host/host_plan.hpp"

namespace ndcopy::detail {

/// Runs the host's tile route for a `BandedMatrix`. It is made once for a copy, and all of the
/// copy's threads share it.
class HostBands {
 public:
  /// `converter` is null for a move. `dst` is the base address of the destination.
  HostBands(const BandedMatrix& banded, const Converter* converter, const HostPlan& plan,
            uintptr_t dst);

  [[nodiscard]] int64_t size() const { return blocks_ * matrix_.around.count() * bands_; }
  /// Copies the bands [begin, end). `dst` and `src` are the base addresses of the two sides.
  void run(int64_t begin, int64_t end, std::byte* dst, const std::byte* src) const;

 private:
  struct Band;
  class Copier;

  /// Returns `piece_length` for a range of columns.
  [[nodiscard]] int64_t piece(int64_t first, int64_t usual, int64_t whole) const;
  void describe(int64_t index, Band& band) const;

  Matrix matrix_;
  const Converter* converter_;
  bool streams_;
  bool is_cached_;
  bool prefetches_src_;
  int64_t rows_;
  int64_t columns_;
  bool refetches_rows_;  // Whether rows are prefetched a second time, just before their use.
  bool buffers_rows_;    // Whether the rows of each tile are first converted or copied to a buffer.
  int64_t block_columns_;
  int64_t tile_columns_;
  bool ragged_ = false;  // Whether streamed columns start at different offsets within a cache line.
  int64_t head_rows_ = 0;  // Other streamed columns have this many rows before a whole line.
  int64_t band_rows_;
  int64_t bands_;  // The number of bands in one matrix.
  int64_t blocks_;
};

}  // namespace ndcopy::detail
