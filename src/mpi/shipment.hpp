// What passes between two ranks in one run, and how it lies in a buffer.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mpi/fail.hpp"
#include "mpi/format.hpp"
#include "mpi/segment.hpp"

namespace ndcopy::mpi::detail {

/// One end of a piece: the elements on this rank, and their form in the message.
struct Parcel {
  View view;  // With its device stated. A source is only read.
  Format wire;
  int round;
};

/// Each parcel starts on a cache line, where the widest accesses work. Both ends rely on this.
inline constexpr std::int64_t parcel_alignment_bytes = 64;
/// What a view may span.
inline constexpr std::int64_t max_buffer_bytes = std::int64_t{1} << 62;

/// `offset`, moved past the parcel and its padding.
inline std::int64_t past(std::int64_t offset, const Parcel& parcel) {
  if (parcel.view.size() > (max_buffer_bytes - offset) / parcel.wire.element_bytes) {
    fail(ErrorCode::overflow, "the messages take more than 2^62 bytes; check the parts' extents");
  }
  const std::int64_t end = offset + parcel.view.size() * parcel.wire.element_bytes;
  return (end + parcel_alignment_bytes - 1) / parcel_alignment_bytes * parcel_alignment_bytes;
}

/// All that goes to one peer, or comes from it.
struct Shipment {
  int peer;
  std::vector<Parcel> parcels;
  /// Whether either end has a parcel on a GPU.
  bool meets_gpu = false;
  /// If there is one, the sender packs into it and the receiver unpacks from it. It has room for
  /// the shipment twice, and runs take the halves in turn.
  std::shared_ptr<Segment> segment{};

  [[nodiscard]] std::int64_t bytes() const {
    std::int64_t offset = 0;
    for (const Parcel& parcel : parcels) offset = past(offset, parcel);
    return offset;
  }
};

/// All of one rank's shipments.
struct Manifest {
  int rank;
  std::vector<Shipment> sends;
  std::vector<Shipment> receives;
  bool accumulate;
};

}  // namespace ndcopy::mpi::detail
