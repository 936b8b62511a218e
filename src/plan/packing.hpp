// Plain copies that pass through scratch.
//
// In scratch a chunk is *packed*: dense, in the order of the host's array, and in the narrower of
// the two types where the host may convert. So the host never reorders, and only payload crosses
// the link. Between two devices the source takes the host's part. The exception is a small upload,
// which the host arranges as the device wants it.
#pragma once

#include <optional>

#include "plan/conditions.hpp"
#include "plan/schedule.hpp"

namespace ndcopy::detail {

inline constexpr int ring_slots = 16;
inline constexpr int relay_slots = 4;
inline constexpr int64_t slot_alignment = 256;
/// The contract allows one copy this much of each kind of scratch.
inline constexpr int64_t max_scratch_bytes = 64 * mib;

/// The two halves of one chunk's copy.
struct PackedChunk {
  Problem host;    // Between the host's array and scratch.
  Problem device;  // Between scratch and the device's array.
  int64_t bytes;   // In scratch.
};

class Packing {
 public:
  Packing(const Problem& problem, Side host_side, bool host_may_convert);
  /// Packs an upload in the order and the type of its destination, which must not be read.
  static Packing arranged_on_host(const Problem& upload);

  [[nodiscard]] Side host_side() const { return host_side_; }
  [[nodiscard]] bool is_upload() const { return host_side_ == Side::src; }
  /// The bytes of an element in scratch.
  [[nodiscard]] int64_t element_bytes() const {
    return layout_.size(host_converts_ ? other(host_side_) : host_side_);
  }
  [[nodiscard]] int64_t total_bytes() const { return layout_.count() * element_bytes(); }
  [[nodiscard]] int64_t written_bytes() const { return layout_.count() * layout_.dst_size; }

  /// Cuts the copy into chunks that take at most `bytes` of scratch, or one element.
  [[nodiscard]] Chunks chunks(int64_t bytes) const {
    return {layout_, bytes / element_bytes(), keeps_broadcast_};
  }
  /// Joins chunks into groups that take at most `bytes` of scratch, or one chunk.
  [[nodiscard]] Chunks groups(const Chunks& chunks, int64_t bytes) const {
    return chunks.joined(bytes / element_bytes());
  }
  /// The bytes of all chunks together, in which a broadcast counts once.
  [[nodiscard]] int64_t packed_bytes() const { return bytes_of(layout_); }
  /// Returns how many times the size of its first chunk the copy has.
  [[nodiscard]] double size_over_first(const Chunks& chunks) const {
    return static_cast<double>(layout_.count()) / static_cast<double>(chunks[0].count());
  }
  [[nodiscard]] int64_t bytes_of(Layout chunk) const {
    chunk.size(host_side_) = element_bytes();
    return make_dense(chunk, host_side_, keeps_broadcast_);
  }
  [[nodiscard]] PackedChunk pack(const Layout& chunk) const;

 private:
  Side host_side_;
  Layout layout_;  // In the order of scratch.
  ElementOp op_;
  bool host_converts_;
  bool keeps_broadcast_;  // Whether what the source repeats is in scratch only once.
};

/// Whether the stage beside one side's array should apply the operation: beside the destination if
/// that is read, and otherwise so that the narrower type crosses.
bool converts_on(Side side, const Problem& problem);

/// A driver refuses to copy the pinned memory of another as pageable, so host threads must.
inline Endpoint ring_slot(bool is_pinned, uintptr_t base, uintptr_t base_on_device) {
  return {.memory = is_pinned ? Memory::pinned : Memory::pageable,
          .partly_pinned = !is_pinned,
          .base = base,
          .base_on_device = base_on_device};
}

/// What a job's chunks must fit.
struct ChunkLimits {
  int64_t bytes;
  /// Whether each side's device sees the ring as pinned memory, by `Side`.
  std::array<bool, 2> ring_is_pinned;
  int64_t group_bytes;  // As in `Schedule`.

  /// Returns a slot as one side's device sees it, at the address that steps are planned for.
  [[nodiscard]] Endpoint planned_slot(Side side) const {
    return ring_slot(ring_is_pinned[static_cast<std::size_t>(side)], planned_scratch,
                     planned_scratch);
  }

  /// The limits that a route expects the executor to find.
  static ChunkLimits expected(const Schedule& schedule, const Conditions& conditions) {
    return {schedule.chunk_bytes,
            {!conditions.no_peer_access || conditions.shares_pinned_memory, true},
            schedule.group_bytes};
  }
  friend bool operator==(const ChunkLimits&, const ChunkLimits&) = default;
};

struct StageSteps {
  /// The number of chunks.
  [[nodiscard]] int64_t size() const { return chunks ? chunks->size() : 1; }
  /// Spreads the chunks that skip the ring evenly among the others.
  [[nodiscard]] bool is_direct(int64_t chunk) const {
    return chunk * direct_chunks % ring_slots < direct_chunks;
  }

  /// Holds one for each stage. That of a stage within scratch stays empty.
  std::vector<std::optional<ChunkSteps>> by_stage;
  /// A copy through a temporary array has neither of these.
  std::optional<Packing> packing;
  std::optional<Chunks> chunks;
  /// The steps of a kernel are for these, if the schedule has groups.
  std::optional<Chunks> groups;
  /// The DMA of the chunks that skip the ring, if the schedule has any.
  std::optional<ChunkSteps> direct;
  int direct_chunks = 0;  // As in `Schedule`.
};

/// Cuts a plain copy into chunks within `limits`, and plans each stage of `schedule` for them.
std::shared_ptr<const StageSteps> plan_chunks(const Schedule& schedule, const Packing& packing,
                                              const ChunkLimits& limits,
                                              const Conditions& conditions, const Options& options);

/// Completes a schedule that has its stages, with chunks of at most `max_chunk_bytes`.
void add_chunks(const Packing& packing, int64_t max_chunk_bytes, const Conditions& conditions,
                const Options& options, Schedule& schedule);

/// Returns what a transfer that packs this much wants for a slot of the ring.
int64_t slot_bytes_for(int64_t packed_bytes, const Conditions& conditions, const Options& options);
/// Returns the most that one kernel of a transfer takes through device scratch.
int64_t device_chunk_bytes(const LinkModel& link, const Options& options);
int packing_threads(const Conditions& conditions, const Options& options);

/// Returns the most that a transfer with default options leases.
int64_t usual_scratch_bytes(Memory memory, const LinkModel& link);

/// Plans the move of a packed chunk between one side's device scratch and a slot of the ring.
void plan_slot_transfer(int64_t bytes, const Conditions& slot_conditions, const Options& options,
                        Schedule& schedule);

/// Describes the transfer between one side's device and a slot of the ring, in stream order.
Conditions slot_conditions(const Conditions& both, Side side, const Endpoint& array,
                           const Endpoint& slot);
Options slot_options(const Options& options);

}  // namespace ndcopy::detail
