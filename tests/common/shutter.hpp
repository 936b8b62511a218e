#pragma once

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <fstream>
#include <future>
#include <ndcopy/ndcopy.hpp>
#include <string>
#include <thread>
#include <vector>

/// Takes a copy through a new stream of `device`, and through the threads that serve all streams.
/// Earlier work that wrongly ignores a shut stream has had its turn by then.
inline void let_open_work_pass(ndcopy::Device device) {
  // A polling kernel holds up its whole device, so then only the library's threads get a turn.
  const bool polls = std::getenv("NDCOPY_SYCL_POLL") != nullptr;  // NOLINT(concurrency-mt-unsafe)
  const ndcopy::Stream stream{polls ? ndcopy::Device{"emulator"} : device};
  const ndcopy::Stream host{ndcopy::Device{}};
  std::vector<int> values(16);
  ndcopy::fill_async(values, 1, stream);
  host.wait(stream.record());
  host.synchronize();
}

/// Whether NVIDIA's compute-sanitizer runs this process. It makes the kernels of all streams wait
/// for each other, so a test in which work must pass a shut stream cannot run under it.
inline bool is_under_compute_sanitizer() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  return std::getenv("NV_SANITIZER_INJECTION_PORT_BASE") != nullptr;
}

/// Lets one thread see when another waits, asleep or spinning.
class WaitingThread {
 public:
  /// The thread that makes this object is the one that is watched.
  WaitingThread() { pthread_getcpuclockid(pthread_self(), &clock_); }

  /// Returns once the thread has been found asleep many times in a row, or has used more processor
  /// time than any call takes to start its work. A busy machine cannot make either happen early.
  void await_wait() const {
    const double start = processor_seconds();
    for (int asleep = 0; asleep < 20 && processor_seconds() < start + 0.05;) {
      std::this_thread::sleep_for(std::chrono::microseconds{200});
      asleep = is_asleep() ? asleep + 1 : 0;
    }
  }

 private:
  [[nodiscard]] double processor_seconds() const {
    timespec time{};
    clock_gettime(clock_, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  [[nodiscard]] bool is_asleep() const {
    std::string status;
    std::getline(std::ifstream{status_path_}, status);
    return status.find(") R ") == std::string::npos;
  }

  clockid_t clock_{};
  std::string status_path_ = "/proc/self/task/" + std::to_string(gettid()) + "/stat";
};

/// Holds a stream shut from its construction until `open`. If nothing opens it within some seconds
/// it opens itself, so that a call that wrongly waits fails its test instead of hanging.
class Shutter {
 public:
  explicit Shutter(const ndcopy::Stream& stream) {
    holder_.submit(
        [opened = opened_.get_future().share()] { opened.wait_for(std::chrono::seconds{20}); });
    passed_ = holder_.record();
    stream.wait(passed_);
  }

  void open() { opened_.set_value(); }
  /// Opens the stream once the calling thread waits. A blocking call that wrongly ignores the
  /// stream has overtaken it by then.
  void open_soon() {
    opener_ = std::jthread{[this, caller = WaitingThread{}] {
      caller.await_wait();
      open();
    }};
  }
  [[nodiscard]] bool is_shut() const { return !passed_.ready(); }

 private:
  ndcopy::Stream holder_{ndcopy::Device{}};
  ndcopy::Event passed_;
  std::promise<void> opened_;  // Destroyed before the holder, which opens the stream too.
  std::jthread opener_;
};
