// What a route is: one record that offers to do a job, and makes the schedule if it is chosen.
// Each file in `plan/routes` defines one, and `plan/select.cpp` lists them.
#pragma once

#include "plan/conditions.hpp"
#include "plan/schedule.hpp"
#include "support/enum_set.hpp"

namespace ndcopy::detail {

enum class Overlap : unsigned char {
  none,
  same_elements,  // Each element of the destination is the same element of the source.
  partial,        // The sides share bytes in some other way, or may.
};

Overlap overlap_of(const Problem& problem, const Conditions& conditions);

/// A plain copy that is to be planned.
struct CopyRequest {
  const Problem& problem;
  const Conditions& conditions;
  const Options& options;
  Overlap overlap = overlap_of(problem, conditions);

  [[nodiscard]] const Machine& machine() const { return *conditions.machine; }
};

enum class ListKind : unsigned char { batch_entry, indexed, scaled };

/// Work that follows a list beside its two sides: one entry of a batch, an indexed copy, or a
/// scaled one. The choice of a route may depend on its addresses only modulo `vector_bytes`.
struct ListRequest {
  ListKind kind;
  /// The entry, or the row that is copied at each position.
  const Problem& problem;
  int64_t positions;
  const Conditions& conditions;
  const Options& options;
  /// The length of the destination's dense runs across all positions, if it has no indices.
  int64_t dst_run_bytes = 0;

  [[nodiscard]] const Machine& machine() const { return *conditions.machine; }
  /// Whether a batch's entry would be faster as a copy of its own. Never so for other work.
  [[nodiscard]] bool is_past(const ListLimits& limits, Engine engine) const;
};

/// Describes all of a list's work that takes one route.
struct ListSize {
  int64_t packed_bytes = 0;
  /// Pieces of the list are not split between chunks, so a chunk needs this much room.
  int64_t least_chunk_bytes = 0;
  /// Whether the device's side is nothing but runs of aligned vectors.
  bool is_dense = false;
};

/// Says how well a route suits a job.
enum class Fit : unsigned char {
  best,  // No other route is asked after this offer.
  /// Of such offers, the one with the least time wins.
  by_time,
  only_if_forced,
  impossible,
};

struct Offer {
  Fit fit;
  /// A literal that says why the route suits the job, or why it is impossible.
  const char* reason = "";
  double seconds = 0;  // The estimate of an offer by time.
  /// The time counts this many times in the comparison, for a route that takes more than time.
  double price = 1;
};

struct RouteRecord {
  EnumSet<Where> serves;
  /// The values of `Options::route` that force this record.
  EnumSet<Route> names;

  Offer (*offer_copy)(const CopyRequest&);
  /// Finds `schedule.choice` holding the offer's reason, and sets its route and all the rest.
  void (*schedule_copy)(const CopyRequest&, Schedule& schedule);

  /// These two are null for a route that takes no lists. `size` is all zeros at first, when the
  /// planner only asks which stages there are. A route between memories also names itself.
  bool (*takes_list)(const ListRequest&) = nullptr;
  void (*schedule_list)(const ListSize& size, const Conditions&, const Options&,
                        Schedule& schedule) = nullptr;
};

}  // namespace ndcopy::detail
