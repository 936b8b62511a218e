#include "run/errands.hpp"

#include <algorithm>

#include "run/access.hpp"
#include "run/handoff.hpp"
#include "run/shortage.hpp"

namespace ndcopy::detail {

void Errands::run(HostQueue& host, Gpu& gpu, FunctionRef<void(StreamHandle)> enqueue) {
  collect();  // A stream that nobody waits for keeps no pile of receipts.
  const Queue queue{gpu, stream_of(gpu)};
  follow_host(queue, host.mark());
  try {
    enqueue(queue.stream);
    come_back(host, queue);
  } catch (...) {
    try {
      come_back(host, queue);
    } catch (...) {
      gpu.drain(queue.stream);
    }
    throw;
  }
}

void Errands::await(HostQueue& host, Gpu& gpu, const GpuEvent& event) {
  const Queue queue{gpu, stream_of(gpu)};
  gpu.context.call(&BackendTable::follow_event, queue.stream, event.handle());
  Handoff{queue, nullptr}.await(host);
}

void Errands::collect() noexcept {
  const std::scoped_lock lock{mutex_};
  for (; !receipts_.empty() && receipts_.front().on_host.passed(); receipts_.pop_front()) {
    try {
      receipts_.front().on_device.wait();
    } catch (...) {
      receipts_.front().address.post(current_error("a wait"));
    }
  }
}

void Errands::close() noexcept {
  collect();
  const std::scoped_lock lock{mutex_};
  receipts_.clear();
  streams_.clear();
}

StreamHandle Errands::stream_of(Gpu& gpu) {
  const Device device = Access::device(&gpu);
  std::optional<Stream> made;
  for (;;) {
    {
      const std::scoped_lock lock{mutex_};
      const auto found = std::ranges::find(streams_, device, &Stream::device);
      if (found != streams_.end()) return found->native();
      if (made) return streams_.emplace_back(*made).native();
    }
    // This may wait for the device, and a wait for the host stream must not wait with it.
    made.emplace(device);
  }
}

void Errands::come_back(HostQueue& host, const Queue& queue) {
  std::list<Receipt> added(1);
  Receipt& receipt = added.front();
  receipt.on_device = Access::stream(&queue.gpu, queue.stream).record();
  Handoff{queue, nullptr}.await(host);
  const std::scoped_lock lock{mutex_};
  receipt.on_host = host.mark();
  // Its failure is posted late, and must still come before those of later work.
  receipt.address = {host.mailbox(), host.mailbox()->end_epoch()};
  receipts_.splice(receipts_.end(), added);
}

}  // namespace ndcopy::detail
