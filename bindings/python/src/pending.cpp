#include "pending.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <semaphore>
#include <vector>

#include "waits.hpp"

namespace core {
namespace {

/// A stream's events are polled after this many calls on it. Asking the driver about an event costs
/// a tenth of a small call, and one answer often serves for all these calls.
constexpr std::size_t calls_between_polls = 32;
/// They are also polled after calls on this many bytes, which bounds the memory that is held for
/// nothing. An H100 takes about as long to move these as Python takes to make a call.
constexpr std::int64_t bytes_between_polls = std::int64_t{16} << 20;
/// A call gives its tensors to PyTorch's allocator at once if it has at most this many, as any call
/// but a batch has. Each takes a few microseconds, so the call's work must be long enough to hide
/// that: within a device it must have this many bytes, and otherwise `bytes_between_polls`.
constexpr std::int64_t min_device_bytes_at_once = std::int64_t{64} << 20;
constexpr std::size_t max_tensors_at_once = 4;
constexpr std::size_t max_spare_events = 8 * calls_between_polls;

/// The events of one stream that may not have passed yet.
struct StreamEvents {
  Ref<Stream> stream;
  /// In the order of their tickets.
  std::deque<Ref<Event>> events;
  std::size_t calls_since_poll = 0;
  std::int64_t bytes_since_poll = 0;
};

enum class Poller : unsigned char { absent, asleep, awake };

struct PendingState {
  /// Python code may change this map, so no reference into it is kept while any can run.
  std::map<const Stream*, StreamEvents> streams;
  std::vector<nd::Event> spare_events;
  Poller poller = Poller::absent;
  /// The background thread sleeps on this.
  std::counting_semaphore<>* wake_up = new std::counting_semaphore<>{0};
  /// Whether the interpreter has begun to exit, after which the background thread does not run.
  bool is_exiting = false;
};

PendingState& pending() { return never_destroyed<PendingState>(); }

/// Counts leading events whose work is over. It may miss some, but finds at least one if the first
/// has passed. Throws if the device has failed.
std::size_t count_passed(const StreamEvents& list) {
  const auto is_ready = [](const Ref<Event>& event) { return event->native.ready(); };
  if (!list.stream->is_one_queue()) {
    return std::ranges::find_if_not(list.events, is_ready) - list.events.begin();
  }
  // The newest event has seldom passed, so the search starts at the one before it.
  std::size_t count = std::max(list.events.size() - 1, std::size_t{1});
  while (count > 0 && !is_ready(list.events[count - 1])) count /= 2;
  return count;
}

/// Releases the arrays of some of the stream's events that have passed. Returns whether any had.
bool release_passed(const Stream* stream) {
  PendingState& state = pending();
  const auto found = state.streams.find(stream);
  if (found == state.streams.end() || found->second.events.empty()) return false;
  std::deque<Ref<Event>>& events = found->second.events;
  std::size_t count = 0;
  try {
    count = count_passed(found->second);
  } catch (const nd::Error&) {
    // The library cannot tell whether the work is over, so the arrays are kept for the life of the
    // process, or until a wait succeeds. The user's next call on the device reports the failure.
    for (const Ref<Event>& event : events) event.object().inc_ref();
    events.clear();
  }
  const auto end = events.begin() + static_cast<std::ptrdiff_t>(count);
  const std::vector<Ref<Event>> passed{events.begin(), end};
  events.erase(events.begin(), end);
  const bool is_gpu = !stream->device().is_host();
  for (const Ref<Event>& event : passed) {
    event->release_arrays();
    if (is_gpu && Py_REFCNT(event.object().ptr()) == 1 &&
        state.spare_events.size() < max_spare_events) {
      state.spare_events.push_back(std::move(event->native));
    }
  }
  return count > 0;
}

/// Among the stream's newest `count` events, finds the tensors that the program has dropped, and
/// gives them to PyTorch's allocator.
void hand_over_dropped_tensors(const Ref<Stream>& stream, std::size_t count) {
  const auto found = pending().streams.find(&*stream);
  if (found == pending().streams.end()) return;
  const std::deque<Ref<Event>>& events = found->second.events;
  std::vector<Ref<Event>> holders;
  for (auto each = events.rbegin(); each != events.rend() && count > 0; ++each, --count) {
    if (std::ranges::any_of((*each)->kept.tensors, &Tensor::is_dropped)) holders.push_back(*each);
  }
  for (const Ref<Event>& event : holders) hand_over(event->kept.tensors, *stream, Which::dropped);
}

/// Releases all that can be released now. Returns whether any work is still pending.
bool poll_all() {
  auto& streams = pending().streams;
  std::vector<Ref<Stream>> polled;
  polled.reserve(streams.size());
  for (const auto& [key, list] : streams) polled.push_back(list.stream);
  for (const Ref<Stream>& stream : polled) {
    while (release_passed(&*stream)) {
    }
    if (!pending().is_exiting) hand_over_dropped_tensors(stream, SIZE_MAX);
  }
  // No stream is destroyed inside this call, as `polled` refers to those that have no events.
  for (const Ref<Stream>& stream : polled) {
    const auto found = streams.find(&*stream);
    if (found != streams.end() && found->second.events.empty()) streams.erase(found);
  }
  return !streams.empty();
}

/// For the background thread: sleeps until some work is pending. Returns false if it must end.
bool sleep_until_pending() {
  PendingState& state = pending();
  while (!state.is_exiting && state.streams.empty()) {
    state.poller = Poller::asleep;
    std::counting_semaphore<>& wake_up = *state.wake_up;
    const nb::gil_scoped_release release;
    wake_up.acquire();
  }
  return !state.is_exiting;
}

void wake_poller() {
  PendingState& state = pending();
  if (std::exchange(state.poller, Poller::awake) == Poller::asleep) state.wake_up->release();
}

void start_or_wake_poller() {
  PendingState& state = pending();
  if (state.poller != Poller::absent) return wake_poller();
  state.poller = Poller::awake;
  try {
    helper("start_poller")();
  } catch (const nb::python_error&) {
    state.poller = Poller::absent;  // There is no thread to be had; the next call tries again.
  }
}

/// Waits for all pending work. If Ctrl-C ends the wait, the arrays are never freed.
void finish_pending() {
  PendingState& state = pending();
  state.is_exiting = true;
  if (state.poller != Poller::absent) wake_poller();
  const nb::gil_scoped_release release;
  poll_until([&] {
    const nb::gil_scoped_acquire acquire;
    return !poll_all() && state.poller == Poller::absent;
  });
}

/// A forked child has neither the background thread nor the threads that do the pending work.
void forget_parents_work() {
  PendingState& state = pending();
  // A GPU's driver does not work in a child, so the child must never destroy the parent's events.
  auto& inherited = never_destroyed<std::deque<PendingState>>().emplace_back();
  std::swap(inherited, state);
  for (auto& [key, list] : inherited.streams) {
    for (const Ref<Event>& event : list.events) {
      // An `Array` must not follow work that will never run here, or it could not be used again.
      for (const Ref<Array>& array : event->kept.arrays) array->in_flight.clear();
      if (list.stream->device().is_host()) event->release_arrays();
    }
  }
  state.is_exiting = inherited.is_exiting;
}

}  // namespace

nd::Event take_spare_event() noexcept {
  std::vector<nd::Event>& spares = pending().spare_events;
  if (spares.empty()) return {};
  nd::Event event = std::move(spares.back());
  spares.pop_back();
  return event;
}

void add_pending(const Ref<Stream>& stream, const Ref<Event>& event) try {
  StreamEvents& list = pending().streams[&*stream];
  if (!list.stream) list.stream = stream;
  // Another thread may have taken a later ticket and yet have got the GIL back first.
  auto place = list.events.end();
  while (place != list.events.begin() && (*std::prev(place))->ticket > event->ticket) --place;
  list.events.insert(place, event);
} catch (const std::bad_alloc&) {
  event.object().inc_ref();  // The work is queued, so its arrays must not be freed.
  throw;
}

void attend_to_pending(const Ref<Stream>& stream, Event& event, std::int64_t bytes,
                       bool uses_host) {
  PendingState& state = pending();
  if (state.is_exiting) {
    // The interpreter may not wait for pending work again, so the call itself does.
    {
      const nb::gil_scoped_release release;
      poll_until_passed(event.native);
    }
    poll_all();
    return;
  }
  start_or_wake_poller();
  const auto found = state.streams.find(&*stream);
  if (found == state.streams.end()) return;
  StreamEvents& list = found->second;
  list.bytes_since_poll += std::min(bytes, bytes_between_polls);
  const std::size_t calls = ++list.calls_since_poll;
  if (calls < calls_between_polls && list.bytes_since_poll < bytes_between_polls) return;
  list.calls_since_poll = 0;
  list.bytes_since_poll = 0;
  release_passed(&*stream);
  hand_over_dropped_tensors(stream, calls + 1);
  if (bytes >= (uses_host ? bytes_between_polls : min_device_bytes_at_once) &&
      event.kept.tensors.size() <= max_tensors_at_once) {
    hand_over(event.kept.tensors, *stream, Which::all);
  }
}

void bind_pending(nb::module_& module) {
  module.def("sleep_until_pending", &sleep_until_pending);
  module.def("poll_pending", [] { return !pending().is_exiting && poll_all(); });
  module.def("note_poller_ended", [] { pending().poller = Poller::absent; });
  module.def("finish_pending", &finish_pending);
  module.def("forget_parents_work", &forget_parents_work);
}

}  // namespace core
