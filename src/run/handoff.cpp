#include "run/handoff.hpp"

namespace ndcopy::detail {

bool share_events(const Gpu& a, const Gpu& b) {
  const Module& module = a.context.module();
  return &a == &b || (&module == &b.context.module() && module.table->events_cross_contexts);
}

Handoff::Handoff(const Queue& from, const Gpu& to) {
  if (share_events(from.gpu, to)) {
    event_ = std::make_unique<GpuEvent>(from.gpu.context, false);
    event_->record(from.stream);
    return;
  }
  passed_ = std::make_shared<std::atomic<bool>>(false);
  notify_host(from.gpu.gates, from.stream, [passed = passed_] { passed->store(true); });
}

void Handoff::await(const Queue& queue) const {
  if (event_) {
    return queue.gpu.context.call(&BackendTable::follow_event, queue.stream, event_->handle());
  }
  if (passed_->load()) return;
  hold_stream(queue.gpu.gates, queue.stream, [passed = passed_] { return passed->load(); });
}

void join_despite_failure(const Queue& waiter, const Queue& other) noexcept {
  try {
    join(waiter, other);
  } catch (...) {
    other.gpu.context.attempt(&BackendTable::synchronize, other.stream);
  }
}

void detour(Gpu& gpu, const Queue& queue, bool blocking, FunctionRef<void(const Queue&)> work) {
  if (&gpu == &queue.gpu) return work(queue);
  const SideStreams::Lease side{gpu.side_streams,
                                {&queue.gpu, queue.gpu.context.inspect(queue.stream).id}};
  const Queue other{gpu, side.stream(), queue.max_sms};
  const auto between_joins = [&] {
    join(other, queue);
    try {
      work(other);
    } catch (...) {
      join_despite_failure(queue, other);
      throw;
    }
    join(queue, other);
    return false;
  };
  blocking ? other.finish(between_joins) : static_cast<void>(between_joins());
}

}  // namespace ndcopy::detail
