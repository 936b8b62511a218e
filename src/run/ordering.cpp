#include "run/ordering.hpp"

#include "run/access.hpp"
#include "run/shortage.hpp"

namespace ndcopy::detail {
namespace {

void timed(Timer* timer, const Stream& stream, FunctionRef<void()> work) {
  if (timer == nullptr) return work();
  Event start = stream.record(Timing::on);
  work();
  Access::set(*timer, std::move(start), stream.record(Timing::on));
}

/// Before anything is queued on a device that still works.
void require_alive(const Placement& placement) {
  for (const Gpu* const gpu : {placement.gpu, placement.far_gpu()}) {
    if (gpu != nullptr) gpu->context.require_alive("queueing work");
  }
}

}  // namespace

void order_host_work(const Placement& placement, Timer* timer, std::function<void()> work) {
  const Stream* const stream = placement.stream;
  const bool runs_later = stream != nullptr && !placement.situation.blocking &&
                          (!stream->device().is_host() || Access::host_queue(*stream) != nullptr);
  if (!runs_later) {
    if (stream != nullptr) stream->synchronize();
    return timed(timer, Stream::default_of({}), work);
  }
  timed(timer, *stream, [&] {
    HostQueue* const queue = Access::host_queue(*stream);
    if (queue == nullptr)
      return do_on_host({*placement.gpu, stream->native()}, false, std::move(work));
    queue->submit([work = std::move(work)] {
      try {
        work();
      } catch (const std::exception&) {
        rethrow_as_error("work in stream order");
      }
    });
  });
}

void do_on_host(const Queue& queue, bool blocking, std::function<void()> work) {
  if (blocking) {
    queue.gpu.settle(queue.stream);
    return work();
  }
  hold_stream(queue, [work = std::move(work)] {
    work();
    return true;
  });
}

void order_gpu_work(const Placement& placement, Timer* timer,
                    FunctionRef<bool(const Queue&)> enqueue) {
  require_alive(placement);
  const Stream* const stream = placement.stream;
  if (stream != nullptr && stream->device().is_host()) stream->synchronize();
  Gpu* const far = placement.far_gpu();
  if (far != nullptr && stream == nullptr) far->settle(nullptr);
  const Queue queue{*placement.gpu, stream != nullptr ? stream->native() : nullptr,
                    placement.max_sms};
  const auto work = [&] {
    bool waited = false;
    timed(timer, Access::stream(placement.gpu, queue.stream), [&] { waited = enqueue(queue); });
    return waited;
  };
  if (placement.situation.blocking) return queue.finish(work);
  work();
}

bool is_deferred(const Placement& placement) {
  return !placement.situation.blocking && placement.stream != nullptr &&
         Access::host_queue(*placement.stream) != nullptr;
}

void defer_gpu_work(const Placement& placement, Timer* timer,
                    std::function<bool(const Queue&)> enqueue) {
  require_alive(placement);
  order_host_work(placement, timer,
                  [gpu = placement.gpu, max_sms = placement.max_sms, enqueue = std::move(enqueue)] {
                    // A stream of its own, so that the work waits behind no other.
                    const Stream own{Access::device(gpu)};
                    const Queue queue{*gpu, own.native(), max_sms};
                    queue.finish([&] { return enqueue(queue); });
                  });
}

void order_gpu_work(const Placement& placement, std::span<Gpu* const> gpus, Timer* timer,
                    GpuWork work) {
  for (const Gpu* const gpu : gpus) gpu->context.require_alive("queueing work");
  const bool deferred = is_deferred(placement);
  const bool blocking = placement.situation.blocking || deferred;
  const auto enqueue = [work = std::move(work), blocking](const Queue& queue) {
    work(queue, blocking);
    return false;
  };
  if (deferred) return defer_gpu_work(placement, timer, enqueue);
  for (Gpu* const gpu : gpus) {
    if (placement.stream == nullptr && gpu != placement.gpu) gpu->settle(nullptr);
  }
  order_gpu_work(placement, timer, enqueue);
}

}  // namespace ndcopy::detail
