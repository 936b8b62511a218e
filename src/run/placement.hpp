#pragma once

#include "layout/problem.hpp"
#include "ndcopy/copy.hpp"
#include "run/gpu.hpp"

namespace ndcopy::detail {

/// Where one call's memory is, and which stream orders it.
struct Placement {
  Situation situation;
  /// The one that runs the copy: that of the stream, or else of the destination, or else of the
  /// source.
  Gpu* gpu = nullptr;
  /// Null for host memory.
  Gpu* dst_gpu = nullptr;
  Gpu* src_gpu = nullptr;
  /// Null for the default stream of `gpu`.
  const Stream* stream = nullptr;
  int max_sms = 0;  // As in `Options`.

  /// Of two devices, the one that does not run the copy; otherwise null.
  [[nodiscard]] Gpu* far_gpu() const {
    if (dst_gpu == nullptr || src_gpu == nullptr || dst_gpu == src_gpu) return nullptr;
    return gpu == dst_gpu ? src_gpu : dst_gpu;
  }
};

/// Asks the drivers what the views do not state. Throws `wrong_device`, `out_of_bounds`,
/// `not_capturable` and, for a null pointer, `invalid_argument`. Touches no pointer of an empty
/// copy.
Placement place(const Problem& problem, const ViewData& dst, const ViewData& src, Ordering ordering,
                const Options& options);

/// The same for a call whose memory is on any of `gpus` and the host; it leaves the sites unset.
Placement place_among(std::span<Gpu* const> gpus, Ordering ordering, const Options& options);

}  // namespace ndcopy::detail
