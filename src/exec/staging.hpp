// Leases the scratch through which one run of a schedule passes its chunks.
#pragma once

#include <array>
#include <optional>

#include "device/queue.hpp"
#include "plan/packing.hpp"

namespace ndcopy::detail {

class Staging {
 public:
  /// `queues` are those beside each side, by `Side`; a transfer gives its one queue twice. Where
  /// the pools have less than `chunks` chunks of the schedule's size need, the chunks shrink.
  Staging(const Schedule& schedule, int64_t chunks, const std::array<const Queue*, 2>& queues);

  /// What the job's chunks must now fit.
  [[nodiscard]] ChunkLimits limits() const;
  /// Returns a chunk's slot as one side's device sees it.
  [[nodiscard]] Endpoint slot(Side side, int64_t chunk) const {
    return ring_by_side_[static_cast<std::size_t>(side)].shifted(chunk % slots_ * chunk_bytes_);
  }
  [[nodiscard]] Endpoint device_scratch(Side side) const;

  /// Says that the streams are past all use of the scratch.
  void mark_finished();

 private:
  void lease_ring(const Schedule& schedule, int64_t chunks, const Queue& queue);
  void lease_device_scratch(const Schedule& schedule, Side side, const Queue& queue);

  int64_t slots_;
  int64_t chunk_bytes_;
  int64_t group_bytes_;
  std::optional<ScratchPool::Lease> ring_;
  std::array<Endpoint, 2> ring_by_side_;
  /// A transfer has only the source's.
  std::array<std::optional<ScratchPool::Lease>, 2> device_scratch_;
};

}  // namespace ndcopy::detail
