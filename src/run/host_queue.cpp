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
  std::deque<std::pair<std::function<void()>, Mailbox::Epoch>> waiting;
  std::uint64_t submitted = 0;
  std::uint64_t finished = 0;
  bool closing = false;
  const std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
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
  state_->waiting.emplace_back(std::move(work), state_->mailbox->epoch());
  ++state_->submitted;
  state_->changed.notify_all();
}

void HostQueue::drain() {
  if (thread_.get_id() == std::this_thread::get_id()) return;
  std::unique_lock lock{state_->mutex};
  state_->changed.wait(lock, [this, goal = state_->submitted] { return state_->finished >= goal; });
  lock.unlock();
  state_->mailbox->raise(Mailbox::all_epochs);
}

const std::shared_ptr<Mailbox>& HostQueue::mailbox() const { return state_->mailbox; }

void HostQueue::serve(State& state) {
  std::unique_lock lock{state.mutex};
  for (;;) {
    state.changed.wait(lock, [&] { return state.closing || !state.waiting.empty(); });
    if (state.waiting.empty()) return;
    auto [work, epoch] = std::move(state.waiting.front());
    state.waiting.pop_front();
    lock.unlock();
    try {
      work();
    } catch (...) {
      state.mailbox->post(epoch, std::current_exception());
    }
    work = nullptr;  // Outside the lock: it may hold the last owner of this queue.
    lock.lock();
    ++state.finished;
    state.changed.notify_all();
  }
}

}  // namespace ndcopy::detail
