#pragma once

#include "layout/problem.hpp"
#include "ndcopy/copy.hpp"
#include "run/gpu.hpp"

namespace ndcopy::detail {

/// Where one call's memory is, and which stream orders it.
struct Placement {
  Situation situation;
  /// That of the device memory; for a copy within the host, that of the stream, if any.
  Gpu* gpu = nullptr;
  /// Null for the default stream of `gpu`.
  const Stream* stream = nullptr;
};

/// Asks the drivers what the views do not state. Throws `wrong_device`, `not_capturable` and, for
/// a null pointer, `invalid_argument`. Touches no pointer of an empty copy.
Placement place(const Problem& problem, const ViewData& dst, const ViewData& src, Ordering ordering,
                const Options& options);

}  // namespace ndcopy::detail
