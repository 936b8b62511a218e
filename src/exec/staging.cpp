#include "exec/staging.hpp"

#include <algorithm>

namespace ndcopy::detail {
namespace {

/// A chunked transfer accepts a block this small from a pool that is short of memory.
constexpr int64_t min_scratch_bytes = 16 * kib;

constexpr auto dst_side = static_cast<std::size_t>(Side::dst);
constexpr auto src_side = static_cast<std::size_t>(Side::src);

Endpoint ring_as_seen_by(const Gpu& gpu, std::byte* ring) {
  PointerInfo info{};
  gpu.context.call(&BackendTable::classify, ring, &info);
  const bool is_pinned = info.place == PointerInfo::Place::pinned && info.device_address != 0;
  return ring_slot(is_pinned, address_of(ring), info.device_address);
}

}  // namespace

Staging::Staging(const Schedule& schedule, int64_t chunks,
                 const std::array<const Queue*, 2>& queues)
    : slots_(schedule.slots),
      chunk_bytes_(schedule.chunk_bytes),
      group_bytes_(schedule.group_bytes) {
  const bool has_two_devices = queues[dst_side] != queues[src_side];
  if (slots_ > 0) lease_ring(schedule, chunks, *queues[src_side]);
  if (schedule.uses(Storage::device_scratch)) {
    lease_device_scratch(schedule, Side::src, *queues[src_side]);
    if (has_two_devices) lease_device_scratch(schedule, Side::dst, *queues[dst_side]);
  }
  if (!ring_) return;
  ring_by_side_.fill(ring_slot(true, address_of(ring_->data()), ring_->on_device()));
  if (has_two_devices)
    ring_by_side_[dst_side] = ring_as_seen_by(queues[dst_side]->gpu, ring_->data());
}

void Staging::lease_ring(const Schedule& schedule, int64_t chunks, const Queue& queue) {
  chunk_bytes_ = round_up(chunk_bytes_, slot_alignment);
  const int64_t wanted = chunk_bytes_ * std::min(chunks, slots_);
  const int64_t least =
      std::max(round_up(schedule.least_chunk_bytes, slot_alignment) * slots_, min_scratch_bytes);
  const ScratchPool::Lease& ring = ring_.emplace(
      queue.gpu.scratch, ScratchPool::Request{Memory::pinned, wanted, std::min(wanted, least)},
      queue.stream, queue.gpu.context.inspect(queue.stream));
  if (ring.bytes() < wanted) chunk_bytes_ = round_down(ring.bytes() / slots_, slot_alignment);
}

void Staging::lease_device_scratch(const Schedule& schedule, Side side, const Queue& queue) {
  // Smaller chunks are more, and the ring must then hold all of its slots.
  const int64_t max_shrunk =
      ring_ ? round_down(ring_->bytes() / slots_, slot_alignment) : INT64_MAX;
  const int64_t least = round_up(std::max<int64_t>(schedule.least_chunk_bytes, 1), slot_alignment);
  const int64_t floor = max_shrunk < least ? chunk_bytes_ : std::max(least, min_scratch_bytes);
  const ScratchPool::Lease& scratch = device_scratch_[static_cast<std::size_t>(side)].emplace(
      queue.gpu.scratch,
      ScratchPool::Request{Memory::device, std::max(chunk_bytes_, group_bytes_),
                           std::min(chunk_bytes_, floor)},
      queue.stream, queue.gpu.context.inspect(queue.stream));
  group_bytes_ = std::min(group_bytes_, scratch.bytes());
  if (scratch.bytes() >= chunk_bytes_) return;
  chunk_bytes_ =
      ring_ ? round_down(std::min(scratch.bytes(), max_shrunk), slot_alignment) : scratch.bytes();
}

ChunkLimits Staging::limits() const {
  return {chunk_bytes_,
          {!ring_ || ring_by_side_[dst_side].memory == Memory::pinned, true},
          group_bytes_};
}

Endpoint Staging::device_scratch(Side side) const {
  const auto& own = device_scratch_[static_cast<std::size_t>(side)];
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a schedule that uses scratch has leased it
  return Endpoint::on_device((own ? own : device_scratch_[src_side])->on_device());
}

void Staging::mark_finished() {
  for (auto* const lease : {&ring_, device_scratch_.data(), &device_scratch_[1]}) {
    if (*lease) (*lease)->mark_finished();
  }
}

}  // namespace ndcopy::detail
