#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace ndcopy::detail {

/// The thread behind a host stream. It does work in order, and goes on after a failure.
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

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> waiting_;
  std::uint64_t submitted_ = 0;
  std::uint64_t finished_ = 0;
  bool closing_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace ndcopy::detail
