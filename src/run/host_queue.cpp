#include "run/host_queue.hpp"

#include <utility>

namespace ndcopy::detail {

HostQueue::HostQueue() : thread_([this] { serve(); }) {}

HostQueue::~HostQueue() {
  {
    const std::scoped_lock lock{mutex_};
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void HostQueue::submit(std::function<void()> work) {
  const std::scoped_lock lock{mutex_};
  waiting_.push_back(std::move(work));
  ++submitted_;
  changed_.notify_all();
}

void HostQueue::drain() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this, goal = submitted_] { return finished_ >= goal; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void HostQueue::serve() {
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const std::function<void()> work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (!failure_) failure_ = failure;
    ++finished_;
    changed_.notify_all();
  }
}

}  // namespace ndcopy::detail
