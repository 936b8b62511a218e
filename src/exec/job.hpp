// A job is the work that a schedule's stages do: a plain copy, a scaled one, a group of a batch's
// entries, or a round of an indexed copy. The executor knows jobs only through this interface.
#pragma once

#include <functional>

#include "device/queue.hpp"
#include "plan/packing.hpp"

namespace ndcopy::detail {

/// One stage's work on one chunk. An endpoint in scratch is where that chunk starts.
struct StageCall {
  std::size_t index;  // The stage's place in its schedule.
  const Stage& stage;
  int64_t chunk;  // A kernel that takes a group of chunks gets the number of that.
  Endpoint dst;
  Endpoint src;

  /// Returns the side whose array the stage touches, or the destination if it touches both.
  [[nodiscard]] Side array_side() const { return stage.to == Storage::dst ? Side::dst : Side::src; }
};

/// Packs or unpacks one chunk on the host.
struct HostTask {
  int threads = 1;  // The number that pays.
  std::function<void(int part, int parts)> run;
};

/// The host's stage of a job. It holds all that it needs by value, as it may outlive the call.
struct HostStage {
  std::function<HostTask(int64_t chunk, std::byte* slot)> prepare;
  /// Set if chunks may write the same bytes, so that each must end before the next begins.
  bool in_order = false;
};

class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// Brings a device what the job's kernels need besides the chunks. It is called before the ring
  /// is leased: tables have a fixed size, but the ring can shrink to what is left.
  virtual void upload_tables(const Queue& /*queue*/) {}

  /// Cuts the job into chunks, and returns their number. It is called with the limits that the
  /// schedule expects, and a second time if the scratch turns out otherwise.
  virtual int64_t split(const ChunkLimits& limits) = 0;
  /// Returns the bytes that a chunk takes in scratch.
  [[nodiscard]] virtual int64_t packed_bytes(int64_t chunk) const = 0;
  /// Returns the same of a group of chunks. Only a job whose schedule has groups is asked.
  [[nodiscard]] virtual int64_t group_bytes(int64_t group) const { return packed_bytes(group); }

  /// Queues a stage that a device runs and that touches an array.
  virtual void enqueue(const StageCall& call, const Queue& queue) = 0;
  /// Returns the stage of host threads beside one side's array.
  [[nodiscard]] virtual HostStage host_stage(Side side) const = 0;
};

}  // namespace ndcopy::detail
