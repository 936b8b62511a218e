#pragma once

#include <chrono>
#include <future>
#include <ndcopy/ndcopy.hpp>
#include <thread>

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
  /// Leaves a blocking call that does not wait for the stream enough time to overtake it.
  void open_soon() {
    opener_ = std::jthread{[this] {
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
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
