// Copies any layout on the host tile by tile, through a buffer in the cache.
#pragma once

#include <optional>
#include <vector>

#include "host/converter.hpp"
#include "host/gather.hpp"
#include "plan/host/host_plan.hpp"

namespace ndcopy::detail {

/// Runs the host's tile route for any layout. It is made once for a copy, and all of the copy's
/// threads share it.
class HostTiles {
 public:
  HostTiles(const Layout& layout, const TileShape& shape, const Converter* converter,
            const HostPlan& plan);

  [[nodiscard]] int64_t size() const { return tiles_; }
  /// Copies the tiles [begin, end). `dst` and `src` are the base addresses of the two sides.
  void run(int64_t begin, int64_t end, std::byte* dst, const std::byte* src) const;

 private:
  struct GridAxis {
    int64_t tiles;
    int64_t step;
    Axis axis;
    int index;  // The axis's index in the layout.

    /// Returns the number of indices by which the last tile overlaps the one before it.
    [[nodiscard]] int64_t repeated() const { return tiles * step - axis.extent; }
  };
  struct Place {
    int64_t dst;
    int64_t src;
    /// Bit g stands for `grid_[g]`. In a tile's place, it is set if the tile steps back along that
    /// axis. In a run's place, it is set if the previous tile has then already written the run.
    uint64_t repeats = 0;
  };

  class Reader;
  class Writer;

  void lay_out_buffer(const TileShape& shape);
  void mark_repeats(const TileShape& shape);
  void order_source(const TileShape& shape);
  [[nodiscard]] Place place_of(int64_t tile) const;
  void run_cached(int64_t begin, int64_t end, std::byte* dst, const std::byte* src,
                  const TileGather& gather) const;

  Layout tile_;
  const Converter* converter_;
  bool streaming_;
  bool prefetches_dst_;  // Runs of a page or more are left to the hardware prefetcher.
  bool is_cached_;
  int64_t tiles_ = 1;
  std::vector<GridAxis> grid_;
  /// This is empty if the destination's runs are too short to be worth a buffer.
  std::optional<TileGather> gather_;
  int64_t buffer_bytes_ = 0;
  int64_t run_length_;
  /// The bit of the slowest axis within a run. A tile that steps back along that axis repeats the
  /// first `repeated_in_run_` elements of each run.
  uint64_t within_runs_ = 0;
  int64_t repeated_in_run_ = 0;
  std::vector<Place> dst_runs_;  // In these places, `src` is the offset in the buffer.
  Layout source_;                // The tile's layout, with the axes of a source run first.
};

}  // namespace ndcopy::detail
