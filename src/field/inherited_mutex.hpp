// The child of a fork inherits every object, but none of the parent's other threads. An object that
// one of those threads had locked stays locked for ever, and may be half changed. The child must
// neither wait for such an object nor destroy it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "ndcopy/error.hpp"
#include "support/fail.hpp"
#include "support/fork.hpp"
#include "support/per_process.hpp"
#include "support/waiting.hpp"

namespace ndcopy::detail {

/// The mutex of an object that the child of a fork may inherit.
class InheritedMutex {
 public:
  /// Lets a thread poll the mutex for this long before it sleeps. Call it before any thread locks.
  void spin_for(Duration time) { spin_time_ = time; }

  /// Throws `invalid_argument` if the mutex is abandoned.
  void lock() {
    if (is_abandoned()) {
      fail(ErrorCode::invalid_argument,
           "another thread was using the field, buffer, group, loop or pool when the process "
           "forked; make a new one in the child");
    }
    if (mutex_.try_lock()) return;
    for (Spin spin{spin_time_}; spin.pause();) {
      if (mutex_.try_lock()) return;
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

  /// Whether the mutex was locked at a fork, by a thread that this process does not have.
  [[nodiscard]] bool is_abandoned() {
    const int depth = HomeProcess::fork_depth();
    if (checked_at_depth_.load(std::memory_order_acquire) != depth) {
      // No thread of this process locks `mutex_` before the first has finished this check.
      const std::scoped_lock checking{per_process<CheckLock>().mutex};
      if (checked_at_depth_.load() != depth) {
        abandoned_ = !std::unique_lock{mutex_, std::try_to_lock};
        checked_at_depth_.store(depth);
      }
    }
    return abandoned_;
  }

 private:
  struct CheckLock {
    std::mutex mutex;
  };

  std::mutex mutex_;
  Duration spin_time_{};
  std::atomic<int> checked_at_depth_{HomeProcess::fork_depth()};
  bool abandoned_ = false;
};

using Lock = std::unique_lock<InheritedMutex>;

/// Works as `std::make_shared` does, but the last owner leaks the state if its `is_abandoned`
/// returns true.
template <class State, class... Args>
std::shared_ptr<State> make_inheritable(Args&&... args) {
  const auto destroy = [](State* state) {
    if (!state->is_abandoned()) delete state;
  };
  return {new State(std::forward<Args>(args)...), destroy};
}

}  // namespace ndcopy::detail
