// Estimates the seconds that the stages of a transfer take, from the figures of a `Machine`. The
// routes between host and device compete by these.
#pragma once

#include <algorithm>

#include "layout/indexed.hpp"
#include "plan/conditions.hpp"

namespace ndcopy::detail {

// In the next three functions, `part` has the host's array on one side.

/// The driver copies a move.
double dma_seconds(const Layout& part, const Conditions& conditions);
/// A kernel reads or writes the pinned memory itself.
double mapped_seconds(const Problem& part, const Conditions& conditions);

/// The two halves of a ring's work, which overlap.
struct RingSeconds {
  /// The faster half is hidden behind the slower, but for one chunk.
  [[nodiscard]] double overlapped(int64_t chunks) const {
    return std::max(packing, crossing) + std::min(packing, crossing) / static_cast<double>(chunks);
  }

  [[nodiscard]] RingSeconds times(double factor) const {
    return {packing * factor, crossing * factor};
  }

  double packing;
  double crossing;
};

/// Threads pack or unpack one chunk, and its `packed_bytes` cross the link.
RingSeconds ring_seconds(const Layout& part, int64_t packed_bytes, int threads,
                         const Conditions& conditions);

/// Kernels move `packed_bytes` between device scratch and the device's array.
double device_seconds(int64_t packed_bytes, int64_t launches, const LinkModel& link);

/// Whether an indexed copy from the host to a device is faster if its whole source crosses into a
/// temporary array of `source_bytes`.
bool is_whole_upload_faster(const Indexed& copy, int64_t source_bytes, const Conditions& conditions,
                            const Options& options);

}  // namespace ndcopy::detail
