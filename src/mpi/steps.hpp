// The copies around the messages: their buffers, and the batches that pack and unpack them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mpi/format.hpp"
#include "ndcopy/batch.hpp"
#include "ndcopy/buffer.hpp"
#include "ndcopy/mpi/exchange.hpp"

namespace ndcopy::mpi::detail {

/// One end of a piece: the elements on this rank, and their form in the message.
struct Parcel {
  View view;  // With its device stated. A source is only read.
  Format wire;
  int round;
};

/// All that goes to one peer, or comes from it.
struct Shipment {
  int peer;
  std::vector<Parcel> parcels;
};

/// A shipment's place in a buffer.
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

 private:
  BatchPlan plan_;
  std::vector<Device> devices_;
};

struct Steps {
  Buffer<std::byte> outbox;
  Buffer<std::byte> inbox;
  std::vector<Slot> sends;
  std::vector<Slot> receives;
  // Each list runs in order, and holds no empty batch.
  std::vector<Step> pack;
  std::vector<Step> own;
  std::vector<Step> unpack;
  Traffic traffic;
};

struct Manifest {
  int rank;
  std::vector<Shipment> sends;
  std::vector<Shipment> receives;
  bool accumulate;
};

/// Throws what a `BatchPlan` of the copies would, or `out_of_memory`. Touches no element.
Steps plan_steps(const Manifest& manifest, const Options& options);

}  // namespace ndcopy::mpi::detail
