#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "run/mailbox.hpp"

namespace ndcopy::detail {

/// The thread behind a host stream. It does work in order, and goes on after a failure. Its own
/// work may drain or destroy it; neither then waits.
class HostQueue {
 public:
  HostQueue();
  HostQueue(const HostQueue&) = delete;
  HostQueue& operator=(const HostQueue&) = delete;
  /// Finishes the queued work first.
  ~HostQueue();

  void submit(std::function<void()> work);
  /// Waits for the work queued so far, and throws, once, the first failure.
  void drain();
  [[nodiscard]] const std::shared_ptr<Mailbox>& mailbox() const;

 private:
  struct State;

  static void serve(State& state);

  std::shared_ptr<State> state_;
  std::thread thread_;
};

}  // namespace ndcopy::detail
