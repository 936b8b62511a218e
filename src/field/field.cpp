// The handles of fields and of their groups.
#include "ndcopy/field.hpp"

#include "field/field_state.hpp"
#include "field/idle_stream.hpp"
#include "ndcopy/batch.hpp"

namespace ndcopy {

using detail::FieldInsides;
using detail::FieldState;

Field::Field(Device device, DType dtype, const Indices& extents, Order order,
             const FieldOptions& options)
    : state_(std::make_shared<FieldState>(device, View{nullptr, dtype, extents, order}, order,
                                          options)) {}

Field::Field(Device device, const View& array, const FieldOptions& options)
    : state_(std::make_shared<FieldState>(device, array, std::nullopt, options)) {}

detail::Grant Field::acquire(Location location, Intent intent, const Stream* stream,
                             Slice blocks) const {
  return FieldInsides::of(*this)->acquire(location, intent, stream, blocks);
}

void Field::prefetch(Location location, const Stream& stream, Slice blocks) const {
  FieldInsides::of(*this)->prefetch(location, stream, blocks);
}

void Field::fill(const void* value, DType dtype) { FieldInsides::of(*this)->fill(value, dtype); }
void Field::drop_mirror() { FieldInsides::of(*this)->drop_mirror(); }

void Field::close() {
  if (state_) state_->close();
}

bool Field::is_fresh(Location location, Slice blocks) const {
  return FieldInsides::of(*this)->is_fresh(location, blocks);
}

FieldStatistics Field::statistics() const { return FieldInsides::of(*this)->statistics(); }
Device Field::device() const { return FieldInsides::of(*this)->layout.device; }
const Indices& Field::extents() const { return FieldInsides::of(*this)->layout.extents; }
int Field::block_axis() const { return FieldInsides::of(*this)->layout.block_axis(); }

DType Field::dtype(Location location) const {
  const detail::FieldLayout& layout = FieldInsides::of(*this)->layout;
  return location == on_host ? layout.dtype : layout.mirror_dtype;
}

std::size_t release_field_pool() { return detail::HostPool::instance().release(); }

struct detail::FieldGroupState {
  using Moves = std::vector<FieldState::Move>;

  /// With `follows`, the stream also waits for blocks that were on their way already.
  void queue(Location to, const Stream& stream, Slice slice, bool follows) {
    const std::vector<std::shared_ptr<FieldState>> alive = fields.lock();
    alive.front()->require_stream(stream);
    const auto locks = lock_all(alive);
    for (const auto& field : alive) field->require_readable(field->layout.range_of(slice));
    Moves moves;
    for (const auto& field : alive) {
      if (follows) field->order_read(to, field->layout.range_of(slice), stream);
      field->prepare_moves(to, field->layout.range_of(slice), stream, moves);
    }
    if (moves.empty()) return;
    const auto is_whole = [](const FieldState::Move& move) {
      return move.blocks.covers(move.field->layout.whole());
    };
    if (moves.size() == alive.size() && std::ranges::all_of(moves, is_whole)) {
      const BatchPlan& plan = plan_of(moves, to);
      FieldState::queue_moves(moves, to, stream, [&] { plan.run_async(stream); });
    } else {
      const Batch batch = batch_of(moves, to);
      FieldState::queue_moves(moves, to, stream, [&] { copy_batch_async(batch, stream); });
    }
  }

  FieldList fields;

 private:
  /// In the order of their addresses, so that groups which share fields cannot deadlock.
  static std::vector<std::unique_lock<std::mutex>> lock_all(
      std::vector<std::shared_ptr<FieldState>> alive) {
    std::ranges::sort(alive, std::less{});
    std::vector<std::unique_lock<std::mutex>> locks;
    locks.reserve(alive.size());
    for (const auto& field : alive) locks.emplace_back(field->mutex);
    return locks;
  }

  static Batch batch_of(const Moves& moves, Location to) {
    Batch batch;
    for (const auto& [field, blocks] : moves) {
      batch.add(field->part(to, blocks), field->part(opposite(to), blocks));
    }
    return batch;
  }

  const BatchPlan& plan_of(const Moves& moves, Location to) {
    std::uint64_t dropped = 0;
    for (const FieldState::Move& move : moves) dropped += move.field->mirrors_dropped();
    if (std::exchange(mirrors_dropped_, dropped) != dropped) plans_ = {};
    std::optional<BatchPlan>& plan = plans_[to];
    return plan ? *plan : plan.emplace(batch_of(moves, to));
  }

  // The fields' locks guard these.
  BySide<std::optional<BatchPlan>> plans_;
  std::uint64_t mirrors_dropped_ = 0;
};

FieldGroup::FieldGroup(const std::vector<std::reference_wrapper<const Field>>& fields)
    : state_(std::make_shared<detail::FieldGroupState>()) {
  for (const Field& field : fields) state_->fields.add(field);
  std::ignore = state_->fields.lock();
}

void FieldGroup::prefetch(Location location, const Stream& stream, Slice blocks) const {
  state_->queue(location, stream, blocks, false);
}

void FieldGroup::fetch(Location location, Slice blocks) const {
  const detail::IdleStream idle{state_->fields.lock().front()->layout.device};
  state_->queue(location, idle.get(), blocks, true);
  idle.get().synchronize();
}

}  // namespace ndcopy
