// A schedule says how a job is done: as a few stages, each of which moves a chunk from one kind of
// storage to the next. Routes make schedules, the executor runs them, and `explain` prints them.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "plan/step.hpp"

namespace ndcopy::detail {

/// Names what does a stage's work.
enum class Engine : unsigned char {
  host_threads,
  dma,
  kernel,
  /// A copy between a device and the ring that has a schedule of its own. Between two devices the
  /// ring may be pinned for only one, so each side chooses its route.
  transfer,
};

/// Names the memory that a stage reads or writes.
enum class Storage : unsigned char {
  src,
  dst,
  /// Slots of pinned memory that chunks take in turn. The stages before the ring run beside the
  /// source, and those after it beside the destination.
  ring,
  /// Room for one chunk, or one group of chunks, on the device that runs the stage.
  device_scratch,
  /// An array for the whole copy, in the memory that both sides share.
  temporary,
};

struct Stage {
  Engine engine;
  Storage from;
  Storage to;
  /// The most SMs for the stage's kernels where the options set no limit, or 0 for all.
  int max_sms;

  /// Whether the stage moves a packed chunk as it is, which needs no knowledge of the job.
  [[nodiscard]] bool is_within_scratch() const {
    return from != Storage::src && to != Storage::dst;
  }
};

/// Holds the steps of a plain copy that has several stages. `plan/packing.hpp` defines it.
struct StageSteps;

struct Schedule {
  // The stages stay uninitialised, as a small copy cannot afford to clear them.
  Schedule() {}  // NOLINT(modernize-use-equals-default)

  [[nodiscard]] std::span<const Stage> stages() const { return {stages_.data(), stage_count_}; }
  void add(Engine engine, Storage from, Storage to, int max_sms = 0) {
    stages_[stage_count_++] = {engine, from, to, max_sms};
  }
  /// Turns the stages of an upload into those of the same download.
  void reverse_stages();

  [[nodiscard]] bool uses(Storage storage) const {
    return std::ranges::any_of(stages(), [&](const Stage& stage) { return stage.to == storage; });
  }
  [[nodiscard]] bool uses(Engine engine) const {
    return std::ranges::any_of(stages(),
                               [&](const Stage& stage) { return stage.engine == engine; });
  }

  Choice choice;
  /// The time that the route expects a transfer to take, and 0 for other work.
  double estimated_seconds = 0;
  /// The number of slots in the ring, if there is one.
  int slots = 0;
  /// The most threads that pack or unpack a chunk of the ring.
  int threads = 0;
  /// The size of the largest chunk in scratch, or of the temporary array. Chunks shrink if the pool
  /// has less to spare, but not below `least_chunk_bytes`.
  int64_t chunk_bytes = 0;
  int64_t least_chunk_bytes = 0;
  /// If this is not 0, device scratch holds a group of the ring's chunks of up to this size, and
  /// one kernel takes each group.
  int64_t group_bytes = 0;
  /// Of every `slots` chunks, this many skip the ring and cross by DMA between the arrays
  /// themselves.
  int direct_chunks = 0;

  /// A plain copy has one of these two: the step of its only stage, or the steps of several. Other
  /// work has neither, as its job holds its lists.
  std::shared_ptr<const StageSteps> steps;
  Step step;

 private:
  std::size_t stage_count_ = 0;
  std::array<Stage, 4> stages_;
};

inline void Schedule::reverse_stages() {
  const auto mirrored = [](Storage storage) {
    if (storage == Storage::src) return Storage::dst;
    return storage == Storage::dst ? Storage::src : storage;
  };
  const std::span all{stages_.data(), stage_count_};
  std::ranges::reverse(all);
  for (Stage& stage : all) {
    stage = {stage.engine, mirrored(stage.to), mirrored(stage.from), stage.max_sms};
  }
}

}  // namespace ndcopy::detail
