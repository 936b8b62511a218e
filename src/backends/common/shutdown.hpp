// For drivers that take themselves apart in exit handlers, and crash if they are called after that.
#pragma once

#include <atomic>
#include <cstdlib>

#include "backends/common/edge.hpp"

namespace ndcopy::detail {

/// Each module has its own.
class Shutdown {
 public:
  /// Call this after whatever may have started a driver. The shutdown begins ahead of the exit
  /// handlers that exist by now.
  static void watch() {
    if (std::atexit([] { begun().store(true); }) != 0) throw std::bad_alloc{};
  }

  static bool has_begun() { return begun().load(std::memory_order_relaxed); }

  static void refuse_if_begun() {
    if (has_begun()) throw Failure{Result::context_lost, "the program is exiting"};
  }

 private:
  static std::atomic<bool>& begun() {
    static std::atomic<bool> flag{false};
    return flag;
  }
};

/// As `anywhere`, for a function that calls the driver.
template <auto Function, class... Args>
Result until_shutdown(Args... args) {
  return result_of([&] {
    Shutdown::refuse_if_begun();
    Function(args...);
  });
}

}  // namespace ndcopy::detail
