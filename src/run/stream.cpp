#include "ndcopy/stream.hpp"

#include <system_error>

#include "run/access.hpp"
#include "run/handoff.hpp"
#include "run/shortage.hpp"
#include "support/fail.hpp"

namespace ndcopy {

using detail::Access;
using detail::BackendTable;
using detail::EventState;
using detail::fail;
using detail::Gpu;
using detail::HostQueue;
using detail::rethrow_as_error;

namespace {

detail::Address end_epoch(const std::shared_ptr<detail::Mailbox>& mailbox) {
  return {mailbox, mailbox ? mailbox->end_epoch() : 0};
}

void mark(EventState& state, detail::StreamHandle stream) {
  state.stream_id.reset();
  state.failures = {};
  if (!state.gpu->faults.is_empty() || !state.gpu->post.is_empty()) {
    const std::uint64_t id = state.gpu->context.inspect(stream).id;
    state.stream_id = id;
    state.failures = end_epoch(state.gpu->post.mailbox_of(id));
  }
  state.on_gpu->record(stream);
}

}  // namespace

detail::StreamState::StreamState(Gpu* owner, Priority priority) : gpu(owner) {
  if (gpu != nullptr) {
    gpu->context.call(&BackendTable::create_stream, static_cast<int>(priority), &handle);
    return;
  }
  try {
    queue = std::make_unique<HostQueue>();
  } catch (const std::system_error& error) {
    fail(ErrorCode::out_of_memory,
         "host: starting a thread for a stream failed: {}; destroy other streams", error.what());
  }
}

detail::StreamState::~StreamState() {
  if (gpu == nullptr) return;
  if (StreamInfo info{};
      !gpu->post.is_empty() &&
      gpu->context.attempt(&BackendTable::inspect_stream, handle, &info) == Result::ok) {
    gpu->post.forget(info.id);
  }
  // This fails only with the context gone, and the stream with it.
  gpu->context.attempt(&BackendTable::destroy_stream, handle);
}

bool Event::ready() const {
  if (!state_) return true;
  return state_->on_gpu ? state_->on_gpu->passed() : state_->passed_on_host.load();
}

void Event::wait() const {
  if (!state_) return;
  const detail::Address& failures = state_->failures;
  if (!state_->on_gpu) {
    state_->passed_on_host.wait(false);
    if (failures.mailbox) failures.mailbox->raise(failures.epoch);
    return;
  }
  std::exception_ptr failure;
  try {
    state_->on_gpu->wait();
  } catch (...) {
    failure = std::current_exception();
  }
  state_->gpu->report(failure, failures, state_->stream_id);
}

double Event::seconds_since(const Event& earlier) const {
  const EventState* const start = earlier.state_.get();
  if (!state_ || start == nullptr || !state_->timed || !start->timed || state_->gpu != start->gpu) {
    fail(ErrorCode::invalid_argument,
         "there is no duration; record both events on one device with Timing::on, or give the "
         "timer to a copy");
  }
  earlier.wait();
  wait();
  if (!state_->on_gpu || !start->on_gpu) {
    return std::chrono::duration<double>(state_->host_time - start->host_time).count();
  }
  double seconds = 0;
  state_->gpu->context.call(&BackendTable::seconds_between, start->on_gpu->handle(),
                            state_->on_gpu->handle(), &seconds);
  return seconds;
}

Stream::Stream(Device device, Priority priority) try
    : device_(device),
      owned_(std::make_shared<detail::StreamState>(Access::gpu(device), priority)) {
  native_ = owned_->handle;
} catch (const std::exception&) {
  rethrow_as_error("a stream");
}

Stream Stream::borrow(Device device, void* native) {
  if (device.is_host() && native != nullptr) {
    fail(ErrorCode::wrong_device, "the host has no native streams; name the stream's GPU");
  }
  const Gpu* const gpu = Access::gpu(device);
  if (native != nullptr && gpu->context.module().table->check_stream != nullptr) {
    gpu->context.call(&BackendTable::check_stream, native);
  }
  return {device, native};
}

Stream Stream::default_of(Device device) { return {device, nullptr}; }

Stream Stream::per_thread(Device device) {
  const Gpu* const gpu = Access::gpu(device);
  return {device, gpu != nullptr ? gpu->context.module().table->per_thread_stream : nullptr};
}

void Stream::synchronize() const {
  if (Gpu* const gpu = Access::gpu(device_)) return gpu->synchronize(native_);
  if (HostQueue* const queue = Access::host_queue(*this)) queue->drain();
}

Event Stream::record(Timing timing) const try {
  Event event;
  const auto state = Access::state(event) = std::make_shared<EventState>();
  state->gpu = Access::gpu(device_);
  state->timed = timing == Timing::on;
  if (state->gpu != nullptr) {
    state->on_gpu = std::make_unique<detail::GpuEvent>(state->gpu->context, state->timed);
    mark(*state, native_);
    return event;
  }
  if (const HostQueue* const queue = Access::host_queue(*this))
    state->failures = end_epoch(queue->mailbox());
  const auto pass = [state] {
    state->host_time = std::chrono::steady_clock::now();
    state->passed_on_host.store(true);
    state->passed_on_host.notify_all();
  };
  submit(pass);
  return event;
} catch (const std::exception&) {
  rethrow_as_error("an event");
}

void Stream::record(Event& event) const try {
  // The count of this copy is ordered after what other owners did before they let go.
  const std::shared_ptr<EventState> state = Access::state(event);
  if (state.use_count() == 2 && state->on_gpu && !state->timed &&
      state->gpu == Access::gpu(device_)) {
    return mark(*state, native_);
  }
  event = record();
} catch (const std::exception&) {
  rethrow_as_error("an event");
}

void Stream::submit(std::function<void()> work) const {
  if (!device_.is_host()) {
    fail(ErrorCode::wrong_device,
         "a stream of {} runs no host code; let a host stream wait for its event", device_.name());
  }
  HostQueue* const queue = Access::host_queue(*this);
  if (queue == nullptr) return work();
  try {
    queue->submit(std::move(work));
  } catch (const std::exception&) {
    rethrow_as_error("queueing work");
  }
}

void Stream::wait(const Event& event) const try {
  const auto& state = Access::state(event);
  Gpu* const gpu = Access::gpu(device_);
  if (!state) return;
  if (gpu == nullptr) {
    // Not `Event::wait`, which would take the failures of the event's stream away from it.
    return submit(
        [state] { state->on_gpu ? state->on_gpu->wait() : state->passed_on_host.wait(false); });
  }
  if (state->on_gpu && share_events(*state->gpu, *gpu)) {
    return gpu->context.call(&BackendTable::follow_event, native_, state->on_gpu->handle());
  }
  if (event.ready()) return;
  if (gpu->context.inspect(native_).capturing) {
    fail(ErrorCode::not_capturable,
         "the stream is capturing a graph, which cannot wait for the host; wait for the event "
         "first");
  }
  if (!state->on_gpu)
    return detail::hold_stream({*gpu, native_}, [event] { return event.ready(); });
  // Polling the event would call its driver, which the thread behind the gates must not do.
  const detail::SideStreams::Lease side{state->gpu->side_streams,
                                        {gpu, gpu->context.inspect(native_).id}};
  state->gpu->context.call(&BackendTable::follow_event, side.stream(), state->on_gpu->handle());
  detail::Handoff{{*state->gpu, side.stream()}, *gpu}.await({*gpu, native_});
} catch (const std::exception&) {
  rethrow_as_error("making a stream follow an event");
}

}  // namespace ndcopy
