#include "call.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <ranges>

#include "pending.hpp"
#include "waits.hpp"

namespace core {
namespace {

/// Host work on arrays of fewer bytes in all takes microseconds, and a thread that gives up the GIL
/// may wait 5 ms (Python's switch interval) to get it back.
constexpr double min_bytes_without_gil = 8192;

/// Runs steps that must all be tried, and keeps the first exception for the end.
class Steps {
 public:
  /// Returns whether the step succeeded.
  template <class Step>
  bool attempt(const Step& step) noexcept {
    try {
      step();
      return true;
    } catch (...) {
      if (!first_failure_) first_failure_ = std::current_exception();
      return false;
    }
  }

  /// Whether the first step was refused, and so has written nothing. After the other failures it
  /// may have: a bad index on a device, for one, is found once the other places have been written.
  [[nodiscard]] bool was_refused() const {
    try {
      rethrow();
    } catch (const nd::Error& error) {
      return error.code() != nd::ErrorCode::out_of_bounds &&
             error.code() != nd::ErrorCode::out_of_memory &&
             error.code() != nd::ErrorCode::backend_failure;
    } catch (...) {
      return false;
    }
    return false;
  }

  void rethrow() const {
    if (first_failure_) std::rethrow_exception(first_failure_);
  }

 private:
  std::exception_ptr first_failure_;
};

/// Marks the end of the work in `stream`. If that fails, it waits for the stream instead.
void record_end(const nd::Stream& stream, nd::Event& event) {
  try {
    stream.record(event);
  } catch (const nd::Error&) {
    event = {};
    stream.synchronize();
  }
}

}  // namespace

Call::Call(nb::handle stream, Purpose purpose) : purpose_(purpose) {
  if (!stream.is_none()) stream_argument_ = helper("as_stream_argument")(stream);
}

Call Call::sibling() const {
  Call other;
  other.stream_argument_ = stream_argument_;
  other.purpose_ = purpose_;
  other.torch.reader = torch.reader;
  other.torch.may_have_tangents = torch.may_have_tangents;
  return other;
}

void Call::merge(Call&& other) {
  const auto move_all = [](auto& to, auto& from) {
    std::ranges::move(from, std::back_inserter(to));
  };
  for (const Ref<Stream>& stream : other.streams_) follow(stream);
  move_all(earlier_copies_, other.earlier_copies_);
  move_all(kept.objects, other.kept.objects);
  move_all(kept.arrays, other.kept.arrays);
  move_all(kept.tensors, other.kept.tensors);
  if (first_gpu_.is_host()) first_gpu_ = other.first_gpu_;
  uses_host_ |= other.uses_host_;
  bytes_ += other.bytes_;
}

void Call::count(const Operand& operand) noexcept {
  bytes_ += static_cast<double>(operand.view.size() * operand.view.dtype().size());
  if (first_gpu_.is_host()) first_gpu_ = operand.device;
  uses_host_ |= operand.device.is_host();
}

void Call::wait_for_earlier_copies() const {
  for (const Ref<Array>& array : kept.arrays) {
    const std::vector<InFlight> copies = array->in_flight;
    const nb::gil_scoped_release release;
    for (const InFlight& copy : copies) wait_for(copy.event);
  }
}

bool Call::needs_current_stream(const Reader& reader, nd::Device device) {
  if (device.is_host() || !stream_argument_.is_none()) return false;
  const std::pair question{&reader, device};
  if (std::ranges::find(asked_for_stream_, question) != asked_for_stream_.end()) return false;
  asked_for_stream_.push_back(question);
  return true;
}

void Call::follow(const Ref<Stream>& stream) {
  const auto is_same = [&](const Ref<Stream>& each) { return each->is_same(*stream); };
  if (std::ranges::none_of(streams_, is_same)) streams_.push_back(stream);
}

void Call::follow(const Ref<Array>& array) {
  kept.arrays.push_back(array);
  if (!stream_argument_.is_none()) return;
  earlier_copies_.insert(earlier_copies_.end(), array->in_flight.begin(), array->in_flight.end());
}

Ref<Stream> Call::given_stream() const {
  static const Attribute native{"_native"};
  if (stream_argument_.is_none() || PyLong_Check(stream_argument_.ptr())) return {};
  return Ref<Stream>{native.of(stream_argument_)};
}

void Call::add_stream_argument() {
  Ref<Stream> stream = given_stream();
  if (!stream) {
    stream = borrowed(first_gpu_.is_host() ? cuda_device(0) : first_gpu_,
                      nb::cast<std::uintptr_t>(stream_argument_));
  }
  std::erase_if(streams_, [&](const Ref<Stream>& each) { return each->is_same(*stream); });
  streams_.insert(streams_.begin(), stream);
}

void Call::wait_for_others() const {
  if (earlier_copies_.empty() && streams_.size() == 1) return;
  const Stream& stream = *streams_.front();
  const nb::gil_scoped_release release;
  for (const InFlight& copy : earlier_copies_) {
    if (!copy.is_queued_in(stream)) make_wait(stream, copy.event);
  }
  for (const Ref<Stream>& other : streams_ | std::views::drop(1)) {
    make_wait(stream, other->get().record());
  }
}

void Call::submit(const Work& work, const Stream& stream, bool blocking) {
  Steps steps;
  {
    const bool is_brief =
        stream.works_in_call() && first_gpu_.is_host() && bytes_ < min_bytes_without_gil;
    std::optional<nb::gil_scoped_release> release;
    if (!is_brief) release.emplace();
    steps.attempt([&] { work(stream.get(), blocking); });
  }
  if (!steps.was_refused()) steps.attempt([&] { note_writes(torch); });
  steps.rethrow();
}

Ref<Event> Call::queue(const Work& work) {
  const Ref<Stream>& stream = streams_.front();
  auto event = Ref<Event>::make(stream->device().is_host() ? nd::Event{} : take_spare_event(),
                                std::move(kept));
  Steps steps;
  bool was_refused = false;
  bool is_recorded = false;
  {
    const nb::gil_scoped_release release;
    steps.attempt([&] { work(stream->get(), false); });
    was_refused = steps.was_refused();
    event->ticket = take_ticket();
    is_recorded = steps.attempt([&] { record_end(stream->get(), event->native); });
    for (const Ref<Stream>& other : streams_ | std::views::drop(1)) {
      steps.attempt([&] { other->get().wait(event->native); });
    }
  }
  if (is_recorded) {
    steps.attempt([&] { add_pending(stream, event); });
    steps.attempt([&] { note_in_flight(*event, stream, earlier_copies_); });
  } else {
    event.object().inc_ref();  // The work may still be running, so its arrays are never freed.
  }
  if (!was_refused) steps.attempt([&] { note_writes(torch); });
  const auto bytes = static_cast<std::int64_t>(std::min(bytes_, 0x1p62));
  steps.attempt([&] { attend_to_pending(stream, *event, bytes, uses_host_); });
  steps.rethrow();
  return event;
}

Ref<Event> Call::run_work(bool blocking, const Work& work) {
  const auto passed_event = [&] { return blocking ? Ref<Event>{} : Ref<Event>::make(); };
  if (!stream_argument_.is_none()) add_stream_argument();
  if (streams_.empty()) {
    static const auto* const host_stream = new Ref<Stream>{borrowed({}, 0)};
    if (earlier_copies_.empty()) {
      submit(work, **host_stream, blocking);
      return passed_event();
    }
    streams_.push_back(*host_stream);
  }
  // A graph may not wait for work outside it, nor may its events be asked about. So a stream that
  // is capturing one is used alone. The library refuses a blocking call on it.
  if (!blocking || streams_.size() > 1 || !earlier_copies_.empty()) {
    for (const Ref<Stream>& stream : streams_) {
      if (!stream->is_capturing()) continue;
      submit(work, *stream, blocking);
      return passed_event();
    }
  }
  wait_for_others();
  if (!blocking && !streams_.front()->works_in_call()) return queue(work);
  submit(work, *streams_.front(), blocking);
  return passed_event();
}

}  // namespace core
