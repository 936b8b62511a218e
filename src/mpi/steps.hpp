// The copies around the messages: their buffers, and the batches that pack and unpack them.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "mpi/waves.hpp"
#include "ndcopy/buffer.hpp"
#include "ndcopy/mpi/exchange.hpp"

namespace ndcopy::mpi::detail {

/// The waves of one run. Each list has one or two.
struct Turn {
  std::vector<Wave> sends;
  std::vector<Wave> receives;
};

struct Steps {
  Buffer<std::byte> outbox;
  Buffer<std::byte> inbox;
  std::vector<std::shared_ptr<Segment>> segments;
  std::vector<int> sharers;  // The peers at the other ends of the segments, each once.
  std::vector<Turn> turns;   // One for each half of the segments, or just one if there are none.
  std::vector<Step> own;
  /// Set if there are two waves either way. All of the rank's parcels are then on this GPU.
  std::optional<Device> gpu;
  Traffic traffic;
};

/// Throws what a `BatchPlan` of the copies would, or `out_of_memory`. Touches no element.
Steps plan_steps(const Manifest& manifest, const Options& options);

}  // namespace ndcopy::mpi::detail
