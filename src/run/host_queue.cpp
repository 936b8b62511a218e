#include "run/host_queue.hpp"

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>

namespace ndcopy::detail {

struct HostQueue::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> waiting;
  std::uint64_t submitted = 0;
  std::uint64_t finished = 0;
  bool closing = false;
  std::exception_ptr failure;
};

HostQueue::HostQueue()
    : state_(std::make_shared<State>()), thread_([state = state_] { serve(*state); }) {}

HostQueue::~HostQueue() {
  {
    const std::scoped_lock lock{state_->mutex};
    state_->closing = true;
  }
  state_->changed.notify_all();
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

void HostQueue::submit(std::function<void()> work) {
  const std::scoped_lock lock{state_->mutex};
  state_->waiting.push_back(std::move(work));
  ++state_->submitted;
  state_->changed.notify_all();
}

void HostQueue::drain() {
  if (thread_.get_id() == std::this_thread::get_id()) return;
  std::unique_lock lock{state_->mutex};
  state_->changed.wait(lock, [this, goal = state_->submitted] { return state_->finished >= goal; });
  if (state_->failure) std::rethrow_exception(std::exchange(state_->failure, nullptr));
}

void HostQueue::serve(State& state) {
  std::unique_lock lock{state.mutex};
  for (;;) {
    state.changed.wait(lock, [&] { return state.closing || !state.waiting.empty(); });
    if (state.waiting.empty()) return;
    std::function<void()> work = std::move(state.waiting.front());
    state.waiting.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    work = nullptr;  // Outside the lock: it may hold the last owner of this queue.
    lock.lock();
    if (!state.failure) state.failure = failure;
    ++state.finished;
    state.changed.notify_all();
  }
}

}  // namespace ndcopy::detail
