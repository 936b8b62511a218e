#include "plan/machine.hpp"

#include <algorithm>

namespace ndcopy::detail {
namespace {

/// The default tiles are sized for a first-level cache of this size.
constexpr int64_t tuned_first_level_bytes = 48 * kib;
/// No processor with less is in use, so a smaller figure is a wrong report.
constexpr int64_t least_first_level_bytes = 16 * kib;

}  // namespace

HostModel host_model_for(const CacheSizes& caches) noexcept {
  HostModel host;
  if (caches.first_level_bytes > 0) {
    const int64_t bytes =
        std::clamp(caches.first_level_bytes, least_first_level_bytes, tuned_first_level_bytes);
    for (TileLimits* const tile : {&host.aligned_tile, &host.ragged_tile}) {
      tile->target_bytes = tile->target_bytes * bytes / tuned_first_level_bytes;
      tile->max_bytes = tile->max_bytes * bytes / tuned_first_level_bytes;
    }
  }
  if (caches.last_level_bytes > 0) {
    // The two sides of a copy then fill half of the cache, and other cores want the rest.
    host.min_streaming_bytes =
        std::clamp(caches.last_level_bytes / 4, mib, host.min_streaming_bytes);
  }
  return host;
}

void adapt_to_amd(HostModel& host) noexcept {
  // The shared cache is much faster than memory, and each partial line holds up streamed stores.
  host.unstreamed = {.output_bytes = 4 * host.min_streaming_bytes,
                     .moved_row_bytes = host.min_row_bytes,
                     .converted_row_bytes = 8 * kib};
  host.bands = {.direct = {.column_bytes = 128, .min_rows = 16, .max_rows = 128},
                .buffered = {.column_bytes = 256, .min_rows = 64, .max_rows = 128},
                .ragged = {.column_bytes = 512, .min_rows = 128, .max_rows = 256},
                .buffers_colliding_rows = true,
                .converted_tile_bytes = 512};
}

}  // namespace ndcopy::detail
