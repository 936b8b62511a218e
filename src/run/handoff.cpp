#include "run/handoff.hpp"

#include <algorithm>
#include <chrono>

namespace ndcopy::detail {
namespace {

/// A lost context never signals, and nobody may be calling its driver. So a stream that waits for
/// another device asks after it, at intervals that grow from about a large chunk's time on a slow
/// link.
struct Vigil {
  using Clock = std::chrono::steady_clock;

  /// Returns whether the point has passed.
  bool operator()() {
    if (passed->load()) return true;
    if (from.is_lost()) from.raise_loss("work that another device waits for");
    const Clock::time_point now = Clock::now();
    if (!since) since = now;
    if (now - *since >= patience) {
      from.probe();
      since = now;
      patience = std::min<Clock::duration>(2 * patience, std::chrono::seconds{1});
    }
    return false;
  }

  Context from;
  std::shared_ptr<std::atomic<bool>> passed;
  std::optional<Clock::time_point> since = std::nullopt;
  Clock::duration patience = std::chrono::milliseconds{4};
};

}  // namespace

bool share_events(const Gpu& a, const Gpu& b) {
  const Module& module = a.context.module();
  return &a == &b || (&module == &b.context.module() && module.table->events_cross_contexts);
}

Handoff::Handoff(const Queue& from, const Gpu& to) : from_(from.gpu.context) {
  if (share_events(from.gpu, to)) {
    event_ = std::make_unique<GpuEvent>(from.gpu.context, false);
    event_->record(from.stream);
    return;
  }
  passed_ = std::make_shared<std::atomic<bool>>(false);
  notify_host(from, [passed = passed_] { passed->store(true); });
}

void Handoff::await(const Queue& queue) const {
  if (event_) {
    return queue.gpu.context.call(&BackendTable::follow_event, queue.stream, event_->handle());
  }
  if (passed_->load()) return;
  hold_stream(queue, Vigil{from_, passed_});
}

void join_despite_failure(const Queue& waiter, const Queue& other) noexcept {
  try {
    join(waiter, other);
  } catch (...) {
    other.gpu.drain(other.stream);
  }
}

void detour(Gpu& gpu, const Queue& queue, bool blocking, FunctionRef<void(const Queue&)> work) {
  if (&gpu == &queue.gpu) return work(queue);
  SideStreams::Lease side{gpu.side_streams,
                          {&queue.gpu, queue.gpu.context.inspect(queue.stream).id}};
  const Queue other{gpu, side.stream(), queue.max_sms, &queue};
  const auto between_joins = [&] {
    join(other, queue);
    try {
      work(other);
      if (!blocking) queue.root().gpu.post.follow(queue.address(), gpu.context, other.stream);
      join(queue, other);
    } catch (...) {
      join_despite_failure(queue, other);
      throw;
    }
    return false;
  };
  if (!blocking) return static_cast<void>(between_joins());
  other.finish(between_joins);
  side.mark_finished();
}

}  // namespace ndcopy::detail
