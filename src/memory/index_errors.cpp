#include "memory/index_errors.hpp"

#include <utility>

#include "support/allocation_errors.hpp"
#include "support/fail.hpp"

namespace ndcopy::detail {
namespace {

constexpr std::size_t records_per_allocation = 2048;

}  // namespace

void fail_index(Side side, int64_t index, int64_t limit, const char* outcome) {
  fail(ErrorCode::out_of_bounds,
       "the {0} has {1} places along the axis, and none with index {2}, so {3}; give indices that "
       "are at least 0 and below {1}{4}",
       side == Side::dst ? "destination" : "source", limit, index, outcome,
       index < 0 ? ", or set skip_negative to take a negative one as padding" : "");
}

IndexErrors::Watch::Watch(IndexErrors& pool, StreamHandle stream, std::array<int64_t, 2> limits) {
  const StreamInfo info = pool.in_flight_.context().inspect(stream);
  // Entries may be retired in any order. With an epoch for each, the earliest error is reported.
  ErrorSink sink = end_epoch(
      pool.stream_errors_.sink_of(info.capturing ? StreamErrors::graphs_id : info.id).list);
  slot_ = &pool.take();
  ++pool.slots_in_use_;
  slot_->limits = limits;
  try {
    use_.emplace(pool.in_flight_, *slot_, std::move(sink), stream, info);
  } catch (...) {
    slot_->release();
    throw;
  }
}

IndexErrors::Slot& IndexErrors::take() {
  std::unique_lock lock{mutex_};
  if (first_free_ != nullptr) return *std::exchange(first_free_, first_free_->next_free);
  if (unused_.empty()) {
    // Allocating may wait for the device, and other streams must not wait with it.
    lock.unlock();
    scratch_.add_slab(sizeof(Record), records_per_allocation, [&](const PinnedSlab& memory) {
      std::unique_lock adding{mutex_};
      unused_.push_back(memory);
      lock = std::move(adding);
    });
  }
  PinnedSlab& memory = unused_.back();
  const std::size_t last = memory.count - 1;
  Slot& slot = slots_.emplace_back(*this, new (static_cast<Record*>(memory.data) + last) Record{},
                                   memory.on_device + last * sizeof(Record));
  if (--memory.count == 0) unused_.pop_back();
  return slot;
}

void IndexErrors::Slot::post_to(const ErrorSink& sink) noexcept {
  if ((*record)[0] == 0 && (*record)[1] == 0) return;
  const int64_t to = (*record)[0].exchange(0);
  const int64_t from = (*record)[1].exchange(0);
  owner.has_posted_ = true;
  const Side side = to != 0 ? Side::dst : Side::src;
  try {
    fail_index(side, to != 0 ? to : from, limits[static_cast<std::size_t>(side)],
               "that place was skipped");
  } catch (...) {
    sink.list->post_index_error(sink.epoch, current_error("a wait"));
  }
}

void IndexErrors::Slot::release() noexcept {
  const std::scoped_lock lock{owner.mutex_};
  next_free = std::exchange(owner.first_free_, this);
  --owner.slots_in_use_;
}

}  // namespace ndcopy::detail
