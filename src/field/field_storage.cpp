// Implements the calls on a field's arrays: it admits each use, and allocates and frees both sides.
#include "field/field_storage.hpp"

#include "field/idle_stream.hpp"
#include "field/totals.hpp"
#include "support/fail.hpp"

namespace ndcopy::detail {
namespace {

/// A view that takes the lock sets the flags of at most this many blocks. That spreads its cost
/// over enough views, and keeps it short in a loop whose other calls withdraw the flags again.
constexpr std::int64_t flagged_blocks = 1024;
/// A thread polls the lock of a pinned field for as long as the link takes to move a gigabyte.
constexpr std::chrono::milliseconds pinned_spin_time{20};

/// Returns a view of the same layout at another address.
View moved_to(const View& array, void* data, Device device) {
  return View{data, array.dtype(), array.extents(), array.byte_strides()}.on(device);
}

void require_wrappable(const View& array, const FieldOptions& options) {
  if (options.pooled) {
    fail(ErrorCode::invalid_argument,
         "a wrapped array cannot come from the pool; leave 'pooled' off");
  }
  if (const Device place = ndcopy::device_of(array); !place.is_host()) {
    fail(ErrorCode::wrong_device,
         "the array is on {}, and a field wraps host memory; track a borrowed buffer instead",
         place.name());
  }
  const Status status = ndcopy::check(array, array);
  if (!status) fail(status.code(), "the array cannot be written back: {}", status.message());
}

std::optional<MemoryPool> mirror_pool_of(Device device, const FieldOptions& options) {
  const MemoryPool* const pool = options.mirror_pool;
  if (pool == nullptr) return std::nullopt;
  if (pool->device() == device && (device.is_host() || pool->memory() == Memory::device))
    return *pool;
  fail(ErrorCode::wrong_device,
       "the mirror's pool does not hold device memory of {}; give a pool that does", device.name());
}

/// Whether a use needs the old values of its blocks. A member's write keeps those of the others.
bool reads_blocks(Intent intent, const Section& section) {
  return intent != Intent::write || !section.is_whole();
}

const char* action_of(const BlockUse& use) { return use.writes ? "write" : "read"; }

}  // namespace

FieldStorage::FieldStorage(Device device, const View& host, std::optional<Order> order,
                           const FieldOptions& options)
    : layout(device, host, order, options),
      host_shape(host.on({})),
      order_(order),
      wraps_(!order),
      options_(options),
      pinned_for_(options.pinned ? device : Device{}),
      mirror_pool_(mirror_pool_of(device, options)),
      arrays_{host_shape, layout.mirror_at(nullptr, layout.blocks())},
      allocated_{wraps_, false},
      freshness_(layout.blocks()),
      unfinished_{UnfinishedUses{{}, device}, UnfinishedUses{device, device}} {
  // Threads that sleep on the lock during a transfer wake one after another, which takes sixteen of
  // them a millisecond. They poll it instead, unless the transfer needs their cores for packing.
  if (options.pinned) mutex.spin_for(pinned_spin_time);
  if (wraps_) require_wrappable(host, options);
  require_mappable(options.mapping, layout, host);
  if (!wraps_) return;
  pin_ = Pin{pinned_for_, arrays_.host};
  freshness_.write(on_host, layout.whole());
}

FieldStorage::~FieldStorage() { close_quietly(); }

FieldOptions FieldStorage::options() const {
  FieldOptions result = options_;
  result.mirror_pool = mirror_pool_ ? &*mirror_pool_ : nullptr;
  return result;
}

void FieldStorage::count_as_open() noexcept {
  is_counted_ = true;
  totals_of_fields.fields.add(1);
}

void FieldStorage::continue_from(FieldStorage& closed) {
  const std::scoped_lock lock{closed.mutex};
  value_ = std::move(closed.value_);
  transfers_ = closed.transfers_;
  timed_transfers_.swap(closed.timed_transfers_);
}

std::string FieldStorage::describe(const BlockUse& use) const {
  const Section& section = use.section;
  std::string field = section.is_whole()
                          ? "the field"
                          : fmt::format("the member [{}, {}) of axis {}", section.indices.start,
                                        section.indices.stop, section.axis);
  if (use.blocks.covers(layout.whole())) return field;
  return fmt::format("blocks [{}, {}) of {}", use.blocks.start, use.blocks.stop, field);
}

void FieldStorage::require_open(const Section& section) const {
  if (!closed_) return;
  if (section.is_whole()) fail(ErrorCode::invalid_argument, "the field is closed; make another");
  refuse_member_without_parent();
}

void FieldStorage::check_open(const Section& section) {
  const std::scoped_lock lock{mutex};
  require_open(section);
}

void FieldStorage::require_stream(const Stream& stream) const {
  if (stream.device() != layout.device) {
    fail(ErrorCode::wrong_device,
         "the stream belongs to {} but the field to {}; use a stream of that device",
         stream.device().name(), layout.device.name());
  }
  require_not_capturing(stream);
}

void FieldStorage::end_views(BlockRange blocks) {
  view_flags_.withdraw(blocks, [&](BlockRange written) { freshness_.write(on_host, written); });
}

void FieldStorage::begin_use(Location location, const BlockUse& use, const char* action) {
  require_open(use.section);
  require_no_conflict(unfinished_[array_of(location)], use, action);
  end_views(use.blocks);
}

void FieldStorage::begin_fetch(Location to, BlockRange blocks, const Section& section) {
  begin_use(to, {blocks, false, section}, "fetch");
}

bool FieldStorage::is_pinned_by_others() const {
  return pinned_for_.is_host() && ndcopy::is_pinned(layout.device, arrays_.host);
}

void FieldStorage::allocate(Location location) {
  if (allocated_[location]) return;
  std::int64_t bytes = layout.host_bytes();
  if (location == on_device) {
    layout.require_copyable();
    if (options_.mapping != Mapping::none) allocate(on_host);
    bytes = layout.mirror_bytes(layout.blocks());
    Buffer<std::byte> memory = mirror_pool_ ? mirror_pool_->allocate<std::byte>(bytes)
                                            : Buffer<std::byte>(layout.device, bytes);
    arrays_.device = moved_to(arrays_.device, memory.data(), layout.device);
    mapping_.map(options_.mapping, arrays_.host.data(), memory.data(), bytes);
    mirror_memory_ = std::move(memory);
  } else {
    host_memory_ = options_.pooled && bytes > 0 ? HostPool::instance().take(pinned_for_, bytes)
                                                : HostPool::allocate(pinned_for_, bytes);
    arrays_.host = moved_to(arrays_.host, host_memory_.front().memory.data(), {});
  }
  allocated_[location] = true;
  totals_of_fields[location].allocated_bytes.add(bytes);
}

void FieldStorage::free_mirror() noexcept {
  if (!std::exchange(allocated_.device, false)) return;
  mapping_.unmap();
  mirror_memory_ = {};
  totals_of_fields.device.allocated_bytes.add(-layout.mirror_bytes(layout.blocks()));
}

void FieldStorage::free_all() noexcept {
  closed_ = true;
  view_flags_.forbid(layout.whole());
  free_mirror();
  if (std::exchange(allocated_.host, false) && !wraps_) {
    totals_of_fields.host.allocated_bytes.add(-layout.host_bytes());
  }
  if (options_.pooled && layout.host_bytes() > 0) HostPool::instance().give_back(host_memory_);
  host_memory_.clear();
  pin_ = {};
  if (std::exchange(is_counted_, false)) totals_of_fields.fields.add(-1);
}

Grant FieldStorage::acquire(const FieldRequest& request, const Stream* stream, MarkedBy marked_by,
                            const std::shared_ptr<Tracker>& owner) {
  const Location location = array_of(request.location);
  const BlockUse use{layout.range_of(request.blocks), request.intent != Intent::read,
                     request.section};
  const bool reads = reads_blocks(request.intent, use.section);
  if (stream != nullptr) require_stream(*stream);
  Lock lock{mutex};
  require_open(use.section);
  UnfinishedUses& unfinished = unfinished_[location];
  // While the claim lasts, no view that conflicts with it is allowed again.
  Claim claim{*this, unfinished, use, action_of(use)};
  end_views(use.blocks);
  allocate(location);
  const View array = layout.part(arrays_[location], request.blocks, use.section);
  Grant grant = location == on_host ? Grant{array, array.data(), array.data()}
                                    : Grant{array, mirror_memory_.data(), mirror_memory_.native()};
  if (stream != nullptr) {
    unfinished.order(*stream, use);
    if (reads) refresh_on(*stream, location, use.blocks);
  } else {
    while (prepare_now(lock, location, reads, use) == Progress::waited) {
    }
  }
  if (use.writes && marked_by == MarkedBy::access) freshness_.write(location, use.blocks);
  claim.hand_to(grant, stream, owner);
  return grant;
}

View FieldStorage::access_unheld(const FieldRequest& request) {
  const Location location = array_of(request.location);
  const BlockUse use{layout.range_of(request.blocks), request.intent != Intent::read,
                     request.section};
  const bool reads = reads_blocks(request.intent, use.section);
  Lock lock{mutex};
  do {
    begin_use(location, use, action_of(use));
    allocate(location);
  } while (prepare_now(lock, location, reads, use) == Progress::waited);
  const View array = layout.part(arrays_[location], request.blocks, use.section);
  if (use.writes) freshness_.write(location, use.blocks);
  unfinished_[location].note_default_stream(use);
  return array;
}

void FieldStorage::allow_view(Intent intent, std::int64_t block, const Section& section) {
  const BlockUse use{{block, block + 1}, intent != Intent::read, section};
  const bool reads = reads_blocks(intent, section);
  Lock lock{mutex};
  BlockRange fetched{block, block};
  do {
    // Another thread may have set the flag while this one waited. A fetch that this one has begun
    // must still be finished.
    if (freshness_.is_fresh(on_host, fetched) && view_flags_.admit(block, use.writes)) return;
    require_open(section);
    require_no_conflict(unfinished_.host, use, action_of(use));
    allocate(on_host);
    if (layout.host_bytes() > 0) view_flags_.allocate(layout.blocks());
    // The range outlasts a wait, before which the block itself may have been filled.
    if (reads && !freshness_.is_fresh(on_host, use.blocks)) {
      fetched = freshness_.as_fresh_as(on_host, block);
    }
    fetched = unclaimed_around(block, {fetched, false});
  } while (refresh_now(lock, on_host, fetched, true) == Progress::waited ||
           prepare_now(lock, on_host, reads, use) == Progress::waited);

  // A block that is overwritten while it is stale has no fresh neighbours that lack their flags.
  const std::int64_t first = block / flagged_blocks * flagged_blocks;
  // After a fetch, which has cost far more, all of its blocks get their flags.
  const BlockRange around{first, first + flagged_blocks};
  const BlockRange nearby =
      freshness_.is_fresh(on_host, use.blocks)
          ? freshness_.as_fresh_as(on_host, block)
                .shared_with(fetched.empty() ? around : around.joined(fetched))
          : use.blocks;
  if (use.writes) freshness_.write(on_host, use.blocks);
  if (layout.host_bytes() == 0) return;
  for (const bool writes : {false, true}) {
    const BlockRange unclaimed = unclaimed_around(block, {nearby, writes});
    view_flags_.allow(unfinished_.host.idle_around(block, {unclaimed, writes}), writes);
  }
}

View FieldStorage::mapped_view(Slice slice, const Section& section) {
  std::ignore = layout.range_of(slice);
  if (options_.mapping == Mapping::none) {
    fail(ErrorCode::invalid_argument, "the field's mirror is not mapped; set the option 'mapping'");
  }
  const std::scoped_lock lock{mutex};
  require_open(section);
  allocate(array_of(on_device));
  return layout.part(arrays_.host, slice, section);
}

void FieldStorage::mark_written(Location location, BlockRange blocks) {
  const std::scoped_lock lock{mutex};
  freshness_.write(array_of(location), blocks);
}

void FieldStorage::prefetch(Location location, const Stream& stream, Slice slice,
                            const Section& section) {
  const BlockRange blocks = layout.range_of(slice);
  require_stream(stream);
  const std::scoped_lock lock{mutex};
  begin_fetch(location, blocks, section);
  refresh_on(stream, array_of(location), blocks);
}

void FieldStorage::force(Location location, const Stream& stream, Slice slice,
                         const Section& section, bool follows_default_stream) {
  const Location to = array_of(location);
  const BlockRange blocks = layout.range_of(slice);
  require_stream(stream);
  const std::scoped_lock lock{mutex};
  begin_use(to, {blocks, true, section}, "force a transfer of");
  allocate(to);
  if (follows_default_stream && allocated_.device) {
    unfinished_.device.note_default_stream({blocks, true});
  }
  order_read(to, blocks, stream);
  if (section.is_whole()) {
    freshness_.prefer(opposite(to), blocks);
  } else {
    overwrite_section(stream, to, blocks, section);
  }
  refresh_on(stream, to, blocks);
}

void FieldStorage::discard(Location location, Slice slice) {
  const BlockUse use{layout.range_of(slice), true};
  const std::scoped_lock lock{mutex};
  begin_use(location, use, "discard");
  if (has_one_array()) return;
  freshness_.discard(location, use.blocks);
  // The mirror's values may be those of kernels that the field has not been told of.
  if (location == on_host && allocated_.device) unfinished_.device.note_default_stream(use);
}

FieldStorage::Progress FieldStorage::wait_for_side(Lock& lock, Location location) {
  // The side is about to be freed. Only a wrapped array keeps values that a parent process's work
  // has failed to write.
  if (location == on_device || !wraps_) unfinished_[location].forget_inherited();
  const bool waited = unfinished_[location].wait_for_any(lock, {layout.whole(), true});
  return waited ? Progress::waited : Progress::finished;
}

void FieldStorage::fill(const void* value, DType dtype, const Section& section) {
  std::vector<std::byte> converted(layout.dtype.size());
  ndcopy::copy(View{converted.data(), layout.dtype, {}}.on({}), ConstView{value, dtype, {}});
  layout.require_copyable();
  if (!section.is_whole()) return fill_section(converted.data(), section);
  const std::scoped_lock lock{mutex};
  begin_use(on_host, {layout.whole(), true}, "fill");
  value_ = std::move(converted);
  freshness_.reset();
}

void FieldStorage::fill_section(const void* value, const Section& section) {
  const BlockUse use{layout.whole(), true, section};
  Lock lock{mutex};
  Location location = on_host;
  do {
    end_views(use.blocks);
    const bool only_on_device =
        freshness_.is_fresh(on_device, use.blocks) && !freshness_.is_fresh(on_host, use.blocks);
    location = only_on_device ? on_device : on_host;
    begin_use(location, use, "fill");
    allocate(location);
  } while (refresh_now(lock, location, use.blocks, true) == Progress::waited ||
           unfinished_[location].wait_for_any(lock, use));
  const IdleStream idle{location == on_device ? layout.device : Device{}};
  freshness_.write(location, use.blocks);
  ndcopy::fill(part(location, use.blocks, section), value, layout.dtype, idle.get());
}

void FieldStorage::drop_mirror() {
  Lock lock{mutex};
  do {
    begin_use(on_device, {layout.whole(), true}, "drop the mirror of");
  } while (refresh_now(lock, on_host, layout.whole(), false) == Progress::waited ||
           wait_for_side(lock, on_device) == Progress::waited);
  freshness_.forget(on_device);
  free_mirror();
  ++mirrors_dropped_;
}

void FieldStorage::close(WriteBack write_back, const char* action) {
  // An abandoned field is never freed. Only a wrapped array has values to lose by that.
  if (!wraps_ && is_abandoned()) return;
  const bool fetches = wraps_ && write_back == WriteBack::yes;
  Lock lock{mutex};
  do {
    if (closed_) return;
    begin_use(on_host, {layout.whole(), true}, action);
  } while ((fetches && refresh_now(lock, on_host, layout.whole(), true) == Progress::waited) ||
           wait_for_side(lock, on_host) == Progress::waited ||
           wait_for_side(lock, on_device) == Progress::waited);
  free_all();
}

// NOLINTNEXTLINE(bugprone-exception-escape): this is never called on an abandoned field
void FieldStorage::close_quietly() noexcept {
  try {
    close(WriteBack::yes, "close");
  } catch (...) {
    Lock lock{mutex};
    // From here on no member begins new work.
    closed_ = true;
    unfinished_.host.drain_quietly(lock, layout.whole());
    unfinished_.device.drain_quietly(lock, layout.whole());
    free_all();
  }
}

bool FieldStorage::is_fresh(Location location, Slice slice, const Section& section) {
  const BlockRange blocks = layout.range_of(slice);
  const std::scoped_lock lock{mutex};
  require_open(section);
  // Views are only of blocks that are fresh on the host.
  if (array_of(location) == on_device) end_views(blocks);
  return freshness_.is_fresh(array_of(location), blocks);
}

void refuse_member_without_parent() {
  fail(ErrorCode::invalid_argument,
       "the member's parent has been closed or destroyed; keep the parent "
       "open as long as its members");
}

}  // namespace ndcopy::detail
