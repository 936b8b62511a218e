// Plans a copy within host memory: its route, its threads and its tiles.
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "layout/layout.hpp"
#include "plan/choice.hpp"
#include "plan/host/matrix.hpp"
#include "plan/machine.hpp"

namespace ndcopy::detail {

struct HostOptions {
  Route wanted = Route::automatic;
  uintptr_t dst = 0;  // The destination's base, whose alignment decides the tiles.
  int threads = 1;
  /// The bytes that the whole job writes if the layout is one chunk of it, and otherwise 0.
  int64_t job_bytes = 0;
  /// The side that is a slot of a transfer's ring, if one is, and whether to demote its lines.
  std::optional<Side> ring = std::nullopt;
  bool demotes_ring = false;
};

/// A large transposition, and the limits of the bands that sweep it.
struct BandedMatrix {
  Matrix matrix;
  BandLimits limits;
};

/// `Route::tiles` sweeps a large transposition in bands, and cuts anything else into tiles.
using HostTiling = std::variant<BandedMatrix, TileShape>;

struct HostPlan {
  Choice choice;
  int threads;
  bool streaming;  // Whether to write past the cache.
  /// Whether tiles prefetch all lines of the destination, which the processor must read before it
  /// writes them. The chunks of a transfer prefetch only the lines that they write in part.
  bool prefetches_dst = false;
  std::shared_ptr<const HostTiling> tiling;  // Null unless the route is `tiles`.
  /// Whether the copy is small, has one thread and does not read its destination, so that its tiles
  /// need no prefetching and may write an element twice.
  bool is_cached = false;
  /// Whether the sides overlap and have equal strides, so that one thread moves the rows in an
  /// order that reads each before it is overwritten.
  bool is_shift = false;
  /// A dense side whose lines each thread demotes when it is done with them.
  std::optional<Side> demoted = std::nullopt;
};

/// Returns how many threads pay for work that touches `bytes`. `job_bytes` is as in `HostOptions`.
int useful_threads(const HostModel& host, int64_t bytes, int64_t job_bytes, int available);

/// Of the routes, `rows` and `elements` may work in place. Throws `route_unavailable`.
HostPlan plan_host(const Layout& layout, const ElementOp& op, const HostModel& host,
                   const HostOptions& options);

}  // namespace ndcopy::detail
