// What the tests of fields and tracked buffers share.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <ndcopy/ndcopy.hpp>
#include <string>
#include <thread>
#include <vector>

#include "../common/shutter.hpp"
#include "devices.hpp"

/// How often this thread has called `operator new`.
inline thread_local long allocations = 0;
inline thread_local long allocations_of_the_library = 0;

class Warm : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    // CUDA waits for the whole device, shut streams included, when it loads a kernel.
    if (!IsSkipped() && (GetParam() == "cuda" || GetParam() == "hip")) nd::warm_up(device());
  }

  /// How often `work` calls `new`, but for the two drivers that are C++ and call it themselves.
  template <class Work>
  static long allocations_of(const Work& work) {
    const bool apart = GetParam() == "emulator" || GetParam() == "sycl";
    const long& count = apart ? allocations_of_the_library : allocations;
    const long before = count;
    work();
    return count - before;
  }

  /// Memory that a stream can read and write with no host thread.
  template <class T = int>
  [[nodiscard]] nd::Buffer<T> pinned(const std::vector<T>& values) const {
    nd::Buffer<T> buffer{device(), values.size(), nd::Memory::pinned};
    std::copy(values.begin(), values.end(), buffer.data());
    return buffer;
  }
};

/// Holds streams shut for some steps of a random test, so that work which is not made to wait
/// overtakes them. If a step blocks, as it may rightly do on a shut stream, the stream opens early.
class StepShutters {
 public:
  void hold(const nd::Stream& stream, int steps) {
    holder_.submit([this, until = steps_ + steps] {
      std::unique_lock lock{mutex_};
      while (steps_ < until && stepped_.wait_for(lock, longest_step) != std::cv_status::timeout) {
      }
    });
    stream.wait(holder_.record());
  }

  void end_step() {
    const std::scoped_lock lock{mutex_};
    ++steps_;
    stepped_.notify_one();
  }

 private:
  /// A step that takes longer counts as blocked.
  static constexpr std::chrono::milliseconds longest_step{1};

  std::mutex mutex_;
  std::condition_variable stepped_;
  int steps_ = 0;
  nd::Stream holder_{nd::Device{}};  // Destroyed first, which waits for its work.
};

/// Whether the stream's work is unfinished even after later work on other streams has passed.
inline bool is_held_up(const nd::Stream& stream) {
  const nd::Event end = stream.record();
  let_open_work_pass(stream.device());
  return !end.ready();
}

/// The elements in row-major order.
template <class T = int>
std::vector<T> values_of(const nd::ConstView& array) {
  std::vector<T> values(array.size());
  nd::copy(nd::view(values.data(), array.extents()), array);
  return values;
}

/// "code: message", or "ok".
inline std::string failure_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const nd::Error& error) {
    return std::string{to_string(error.code())} + ": " + error.what();
  }
  return "ok";
}

/// The call throws `code`, with a message that contains `words`.
inline testing::AssertionResult fails(nd::ErrorCode code, const char* words,
                                      const std::function<void()>& call) {
  const std::string failure = failure_of(call);
  return testing::AssertionResult{failure.starts_with(to_string(code)) &&
                                  failure.find(words) != std::string::npos}
         << failure;
}

#define EXPECT_FAILS(code, words, ...) \
  EXPECT_TRUE(fails(nd::ErrorCode::code, words, [&] { static_cast<void>(__VA_ARGS__); }))

/// The number in an environment variable, if that is set.
inline unsigned setting(const char* name, unsigned usual) {
  const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr ? std::stoul(text) : usual;
}

/// Transfers to the device, and to the host.
using Counts = std::pair<long, long>;

inline Counts counts_of(const nd::Field& field) {
  const nd::FieldStatistics statistics = field.statistics();
  return {statistics.to_device.count, statistics.to_host.count};
}
