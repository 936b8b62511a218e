#include "exec/chunk_workers.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <optional>

#include "host/simd.hpp"
#include "support/waiting.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {
namespace {

constexpr int step_parts_per_thread = 2;
/// A thread that has no part spins for this long before it sleeps. A part of a chunk takes a tenth
/// of this at most, unless its thread has lost its core or waits for a disk.
constexpr std::chrono::microseconds part_spin_time{2000};

class ChunkWorkers {
 public:
  ChunkWorkers(const StepWindow& window, const StepWork& work) : window_(window), work_(work) {}

  void run() {
    const int threads = prepare(0);
    parts_ = threads == 1 ? 1 : threads * step_parts_per_thread;
    opened_.store(1);
    with_helpers(
        threads - 1, window_.near_cpus, [this](int /*number*/) { help(); },
        [this] {
          guarded([this] { lead(); });
          end();
        });
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct OpenStep {
    alignas(cache_line) std::atomic<int> parts_done;
  };

  void end() {
    over_.store(true);
    step_opened_.signal();
    step_done_.signal();
  }

  template <class Work>
  void guarded(const Work& work) noexcept {
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
      end();
    }
  }

  /// Steps count from the window's first, here and below.
  int prepare(int64_t index) {
    open_steps_[index % max_open_steps].parts_done.store(0);
    return work_.prepare(window_.first + index);
  }

  void help() {
    const auto has_news = [this] {
      return over_.load() || taken_.load() < opened_.load() * parts_;
    };
    while (!over_.load()) {
      if (!take_part()) step_opened_.wait(part_spin_time, has_news);
    }
  }

  void lead() {
    int64_t opened = 1;
    int64_t reported = 0;
    const auto is_oldest_done = [&] {
      return open_steps_[reported % max_open_steps].parts_done.load() == parts_;
    };
    std::optional<Spin> spin;
    while (!over_.load()) {
      if (is_oldest_done()) {
        window_.report(window_.first + reported++);
        spin.reset();
      }
      if (opened - reported < work_.max_open && taken_.load() > (opened - 2) * parts_ &&
          window_.is_due(window_.first + opened)) {
        prepare(opened);
        opened_.store(++opened);
        step_opened_.signal();
        spin.reset();
      }
      if (reported == opened) return;
      if (take_part()) {
        spin.reset();
      } else if (!(spin ? *spin : spin.emplace(part_spin_time)).pause()) {
        step_done_.sleep_unless([&] { return over_.load() || is_oldest_done(); });
      }
    }
  }

  bool take_part() {
    int64_t ticket = taken_.load();
    do {
      if (ticket >= opened_.load() * parts_) return false;
    } while (!taken_.compare_exchange_weak(ticket, ticket + 1));
    OpenStep& step = open_steps_[ticket / parts_ % max_open_steps];
    guarded([&] {
      work_.run(window_.first + ticket / parts_, static_cast<int>(ticket % parts_), parts_);
      if (++step.parts_done == parts_) step_done_.signal();
    });
    return true;
  }

  const StepWindow& window_;
  const StepWork& work_;
  int parts_ = 1;
  std::array<OpenStep, max_open_steps> open_steps_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_{false};
  std::atomic<bool> over_{false};
  std::atomic<int64_t> opened_{0};
  Wakeup step_opened_;
  Wakeup step_done_;
  alignas(cache_line) std::atomic<int64_t> taken_{0};
};

}  // namespace

void run_chunk_workers(const StepWindow& window, const StepWork& work) {
  ChunkWorkers{window, work}.run();
}

}  // namespace ndcopy::detail
