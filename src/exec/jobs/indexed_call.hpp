// Checks an indexed copy against where its memory is, and chooses how it runs.
#pragma once

#include "device/placement.hpp"
#include "exec/jobs/indices.hpp"
#include "plan/route.hpp"

namespace ndcopy::detail {

/// An indexed copy that is not empty.
struct IndexedCall {
  Indexed copy;
  IndexSources sources;
  /// Where both arrays are on the host, `gpu` is the device of any indices.
  Placement placement;
  Options options;
  /// Set if the sides share bytes, so that the source must be read first.
  bool is_buffered;
  /// Only a call that `fits_one_launch` may have a table.
  PairTable pairs;

  // `choose_route` sets the rest.
  const RouteRecord* route;
  Repeats repeats;

  /// Throws `not_capturable`.
  void choose_route();

  /// Returns the route's schedule for this many bytes in scratch.
  [[nodiscard]] Schedule schedule(int64_t packed_bytes = 0) const {
    Schedule result;
    route->schedule_list({.packed_bytes = packed_bytes}, placement.conditions, options, result);
    return result;
  }
  [[nodiscard]] bool has_device_indices() const {
    return sources[0].gpu() != nullptr || sources[1].gpu() != nullptr;
  }
  [[nodiscard]] bool is_on_host_alone() const {
    return placement.conditions.where() == Where::host && !has_device_indices();
  }
  /// Whether all positions go in one round, because a kernel finds the indices where they are.
  [[nodiscard]] bool reads_indices_in_place() const;
  /// Whether one kernel without scratch can do the copy for this many alike pairs of arrays.
  [[nodiscard]] bool fits_one_launch(int64_t alike) const;
};

/// Says how the bytes that the destination may touch relate to those of the source. With
/// `same_elements` the two are one array, so that only equal indices meet.
Overlap overlap_of(const Indexed& copy, const Conditions& conditions);

/// Whether a copy with that overlap and these indices must read its source first.
inline bool needs_buffer(Overlap overlap, const IndexSources& sources) {
  return overlap == Overlap::partial ||
         (overlap == Overlap::same_elements && !sources[0].is_disjoint_from(sources[1]));
}

/// Throws if indices on a device share bytes with the destination. `reach` is from `reach_of`.
void require_apart(Layout reach, uintptr_t dst, const ViewData& indices);

}  // namespace ndcopy::detail
