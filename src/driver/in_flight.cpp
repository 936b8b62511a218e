#include "driver/in_flight.hpp"

#include <algorithm>
#include <utility>

#include "support/allocation_errors.hpp"

namespace ndcopy::detail {
namespace {

/// A stream that is only ever waited for through its driver never retires its entries. Checking
/// twice as many old entries as are added keeps the list short even so. They are checked in
/// batches, as one query costs a fifth of a small call and often answers for a whole batch.
constexpr std::size_t additions_per_check = 16;
constexpr std::size_t entries_per_check = 2 * additions_per_check;
/// The newest entries are not checked, as asking about an event that has yet to pass is slow.
constexpr std::size_t unchecked_entries = 8;
/// No stream has this id, so none can take over a resource that the whole device may be using.
constexpr std::uint64_t whole_device_id = UINT64_MAX;

}  // namespace

WholeDeviceEvent::WholeDeviceEvent(const Context& context) : event_(context, false) {
  context.call(&BackendTable::record_context_event, event_.handle());
}

bool InFlight::Entry::is_of(const StreamInfo& other) const {
  if (stream.id != other.id || stream.capturing != other.capturing) return false;
  return !stream.capturing || (stream.capture_id == other.capture_id && graph_is_alive.load());
}

InFlight::Use::Use(InFlight& list, Resource& resource, StreamHandle stream, const StreamInfo& info)
    : list_(list), resource_(&resource), stream_(stream) {
  std::unique_lock lock{list.mutex_};
  Entries& entries = resource.entries_;
  const auto found = std::ranges::find_if(entries, [&](const Entry& e) { return e.is_of(info); });
  if (found != entries.end()) {
    own_.splice(own_.end(), entries, found);
  } else {
    // A resource that many short-lived streams use must not keep an entry for each.
    const auto passed = std::ranges::find_if(entries, has_passed);
    if (passed != entries.end()) list.spare_.splice(list.spare_.begin(), entries, passed);
    lock.unlock();
    list.reserve(own_, stream, info);
    lock.lock();
  }
  ++resource.open_uses_;
}

InFlight::Use::Use(InFlight& list, ErrorRecord& record, ErrorSink sink, StreamHandle stream,
                   const StreamInfo& info)
    : list_(list), stream_(stream) {
  list.expect_report(sink);
  list.reserve(own_, stream, info);
  own_.front().sink = std::move(sink);
  own_.front().record = &record;
}

InFlight::Use::~Use() {
  Entry& entry = own_.front();
  if (entry.record != nullptr) entry.ticket = ++list_.tickets_;
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): outside a capture, `reserve` makes it
  const auto mark_end = [&] { return list_.context_.mark_end(stream_, entry.end->handle()); };
  // If nothing can tell when the stream is done, the resource or record is never used again.
  if (!entry.stream.capturing && !finished_ && !mark_end()) return;
  const std::scoped_lock lock{list_.mutex_};
  if (resource_ == nullptr) {
    list_.reporting_.splice(list_.reporting_.end(), own_);
    return;
  }
  Entries& target = finished_ && !entry.stream.capturing ? list_.spare_ : resource_->entries_;
  target.splice(target.begin(), own_);
  --resource_->open_uses_;
}

void InFlight::reserve(Entries& own, StreamHandle stream, const StreamInfo& info) {
  {
    const std::scoped_lock lock{mutex_};
    if (!spare_.empty()) own.splice(own.end(), spare_, spare_.begin());
  }
  Entry& entry = own.empty() ? own.emplace_back() : own.front();
  entry.stream = info;
  entry.device_end.reset();
  if (info.capturing) {
    entry.graph_is_alive = true;
    const auto on_end = [](void* alive) { static_cast<std::atomic<bool>*>(alive)->store(false); };
    context_.call(&BackendTable::tie_to_graph, stream, +on_end, &entry.graph_is_alive);
  } else if (!entry.end) {
    entry.end.emplace(context_, false);
  }
}

bool InFlight::has_passed(const Entry& entry) {
  if (entry.device_end) return entry.device_end->passed();
  return entry.stream.capturing ? !entry.graph_is_alive.load() : !entry.end || entry.end->passed();
}

bool InFlight::is_free_for(Resource& resource, const StreamInfo* stream, Polling polling) {
  const std::scoped_lock lock{mutex_};
  Entries& entries = resource.entries_;
  if (resource.open_uses_ > 0) return false;
  for (auto next = entries.begin(); next != entries.end();) {
    const auto entry = next++;
    if (stream != nullptr && entry->is_of(*stream)) continue;
    if (polling == Polling::off || !has_passed(*entry)) return false;
    spare_.splice(spare_.begin(), entries, entry);
  }
  return true;
}

bool InFlight::will_pass(const Resource& resource) {
  const std::scoped_lock lock{mutex_};
  return resource.open_uses_ == 0 &&
         std::ranges::none_of(resource.entries_,
                              [](const Entry& entry) { return entry.graph_is_alive.load(); });
}

void InFlight::add_whole_device_use(Resource& resource, std::shared_ptr<WholeDeviceEvent> end) {
  Entries own;
  reserve(own, nullptr, {.id = whole_device_id, .capturing = false, .capture_id = 0});
  own.front().device_end = std::move(end);
  const std::scoped_lock lock{mutex_};
  resource.entries_.splice(resource.entries_.begin(), own);
}

bool InFlight::is_used_only_by(const Resource& resource, const StreamInfo& stream) {
  const std::scoped_lock lock{mutex_};
  return resource.open_uses_ == 0 && !resource.entries_.empty() &&
         std::ranges::all_of(resource.entries_, [&](const Entry& e) { return e.is_of(stream); });
}

void InFlight::expect_report(const ErrorSink& sink) {
  sink.list->add_source(*this);
  const std::scoped_lock lock{mutex_};
  if (++additions_ % additions_per_check != 0 || reporting_.size() <= unchecked_entries) return;
  const std::size_t count = std::min(reporting_.size() - unchecked_entries, entries_per_check);
  auto after = std::next(reporting_.begin(), static_cast<std::ptrdiff_t>(count));
  auto busy = reporting_.end();  // Busy entries go to the back in their order, to let others by.
  for (Passed known; after != reporting_.begin();) {
    const auto entry = std::prev(after);
    if (try_retire(entry, known)) continue;
    reporting_.splice(busy, reporting_, entry);
    busy = entry;
  }
}

void InFlight::forward_failure(StreamHandle stream, ErrorSink sink) {
  expect_report(sink);
  Entries own;
  reserve(own, stream, {});
  // Recording may wait for a full queue, and other streams must not wait with it.
  own.front().end->record(stream);  // NOLINT(bugprone-unchecked-optional-access): see `reserve`
  own.front().sink = std::move(sink);
  const std::scoped_lock lock{mutex_};
  reporting_.splice(reporting_.end(), own);
}

bool InFlight::try_retire(Entries::iterator entry, Passed& known) noexcept {
  try {
    const bool has_ticket = entry->record != nullptr && !entry->stream.capturing;
    if (!has_ticket || entry->stream.id != known.stream_id || entry->ticket > known.ticket) {
      if (!has_passed(*entry)) return false;
      if (has_ticket) known = {entry->stream.id, entry->ticket};
    }
    // The event has passed, so this only fetches the failure.
    if (entry->record == nullptr && entry->end) entry->end->wait();
  } catch (...) {
    entry->sink.post(current_error("a wait"));
    // Unless the context is lost, the work may yet write to its record.
    if (entry->record != nullptr && !context_.is_lost()) return false;
  }
  if (ErrorRecord* const record = std::exchange(entry->record, nullptr)) {
    if (!context_.is_lost()) record->post_to(entry->sink);
    record->release();
  }
  entry->sink = {};
  spare_.splice(spare_.begin(), reporting_, entry);
  return true;
}

void InFlight::retire_reporting_to(const ErrorSink& waited, IndexReport indices) noexcept {
  if (context_.is_inherited()) return;
  const std::scoped_lock lock{mutex_};
  Passed known;
  for (auto after = reporting_.end(); after != reporting_.begin();) {
    const auto entry = std::prev(after);
    const bool is_due = entry->sink.list == waited.list && entry->sink.epoch <= waited.epoch &&
                        (entry->record == nullptr || indices == IndexReport::take);
    if (is_due && try_retire(entry, known)) continue;
    if (is_due && entry->stream.capturing && !context_.is_lost())
      entry->record->post_to(entry->sink);
    after = entry;
  }
}

void InFlight::release_spare_events() {
  Entries spare;  // It is destroyed after the lock is released, as that calls the driver.
  const std::scoped_lock lock{mutex_};
  spare.swap(spare_);
}

std::exception_ptr take_first_error(const ErrorSink& waited, IndexReport indices) noexcept {
  if (!waited.list) return nullptr;
  for (std::size_t number = 0; InFlight* const source = waited.list->source(number); ++number)
    source->retire_reporting_to(waited, indices);
  return waited.list->take(waited.epoch, indices);
}

}  // namespace ndcopy::detail
