// Cuts shipments into messages, and plans the batches that pack or unpack those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mpi/shipment.hpp"
#include "mpi/sweep.hpp"
#include "ndcopy/buffer.hpp"

namespace ndcopy::mpi::detail {

/// A message's place in a buffer.
struct Slot {
  int peer;
  std::byte* data;
  std::int64_t bytes;
};

/// A batch that runs to its end after a stream of any device.
class Step {
 public:
  Step(const Batch& batch, const ndcopy::Options& options);
  void run(const Stream* stream) const;
  /// Only queues it. The stream is of one of its devices.
  void queue(const Stream& stream) const { plan_.run_async(stream); }

 private:
  BatchPlan plan_;
  std::vector<Device> devices_;
};

/// Messages that are packed together, or unpacked together.
struct Wave {
  std::vector<Slot> slots;
  std::vector<Step> steps;  // They run in order, and none is empty.
};

/// Copies, by the round in which they write.
class Rounds {
 public:
  void add(int round, const View& dst, const View& src) {
    if (round >= std::ssize(copies_)) copies_.resize(round + 1);
    copies_[round].push_back({dst, src});
  }

  [[nodiscard]] std::vector<Step> plan(Arrays arrays, const ndcopy::Options& options) const {
    std::vector<Step> steps;
    for (const std::vector<Copy>& copies : copies_) {
      if (!copies.empty()) steps.emplace_back(sweep(copies, arrays), options);
    }
    return steps;
  }

 private:
  std::vector<std::vector<Copy>> copies_;
};

/// All that a rank packs, or all that it unpacks.
struct Flow {
  std::vector<const Shipment*> shipments;
  Buffer<std::byte>& buffer;  // For those without a segment.
  Arrays arrays;
  ndcopy::Options options;
};

/// One wave, or two if `may_split` and that pays. `half` is that of the segments.
std::vector<Wave> plan_waves(const Flow& flow, int half, bool may_split);

/// Adds the copies of all waves.
void add_copies(const Flow& flow, Rounds& rounds);

}  // namespace ndcopy::mpi::detail
