// Implements the pool of worker threads.
//
// A caller assigns its job to idle workers, starting with the lowest-numbered one. Each participant
// starts at its own share of the parts, and then takes those that others have not claimed. At the
// end the caller withdraws the job from workers that have not woken yet, so it waits only for parts
// that are really running. Workers then spin briefly if another job is likely to follow, and sleep.
#include "support/workers.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>

#include "support/per_process.hpp"
#include "support/threads.hpp"
#include "support/waiting.hpp"

namespace ndcopy::detail {
namespace {

/// How long a worker spins before it sleeps. This is longer than the gap between two chunks of a
/// transfer, which is about 80 us at 55 GB/s.
constexpr std::chrono::microseconds worker_spin_time{300};
/// How long a caller spins for a worker's last part. Being woken adds some tens of microseconds,
/// which is little beside a longer wait.
constexpr std::chrono::microseconds caller_spin_time{1000};

class Loop {
 public:
  Loop(int parts, int threads, FunctionRef<void(int)> work)
      : parts_(parts), threads_(threads), work_(work) {}

  void help(int number) noexcept {
    const int first = number * parts_ / threads_;
    for (int i = 0; i < parts_; ++i) {
      const int part = (first + i) % parts_;
      if (claimed_[part].load(std::memory_order_relaxed) || claimed_[part].exchange(true)) continue;
      try {
        work_(part);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int parts_;
  int threads_;
  FunctionRef<void(int)> work_;
  std::array<std::atomic<bool>, max_parts> claimed_{};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

/// What a caller asks of its workers.
struct Assignment {
  FunctionRef<void(int)> help;
  const cpu_set_t* near_cpus;
  Duration spin_time;  // The workers spin for this long afterwards.
};

class alignas(128) Worker {
 public:
  /// The worker runs on `cpus`, or anywhere if that is null.
  bool try_assign(const Assignment& job, int number, const cpu_set_t* cpus) {
    State expected = State::idle;
    if (!state_.compare_exchange_strong(expected, State::reserved)) return false;
    // If no thread can be started, the caller does the work itself.
    if (!started_ && try_start_thread("ndcopy worker", run_thread, this, thread_) != 0) {
      state_.store(State::idle);
      return false;
    }
    started_ = true;
    if (cpus != bound_to_.load()) bind(cpus);
    job_ = &job;
    number_ = number;
    spin_time_.store(job.spin_time, std::memory_order_relaxed);
    state_.store(State::assigned);
    assigned_.signal();
    return true;
  }

  void withdraw_or_wait() {
    State expected = State::assigned;
    if (state_.compare_exchange_strong(expected, State::idle)) return;
    finished_.wait(caller_spin_time, [this] { return state_.load() == State::finished; });
    state_.store(State::idle);
  }

  [[nodiscard]] bool is_bound_to(const cpu_set_t& cpus) const {
    const cpu_set_t* const own = bound_to_.load();
    return own != nullptr && CPU_EQUAL(own, &cpus);
  }

 private:
  enum class State : int { idle, reserved, assigned, working, finished };

  void bind(const cpu_set_t* cpus) {
    if (bound_to_.load() == nullptr)
      pthread_getaffinity_np(thread_, sizeof(unbound_cpus_), &unbound_cpus_);
    // The worker stays within the CPUs that the job had when the worker started.
    cpu_set_t allowed = unbound_cpus_;
    if (cpus != nullptr) CPU_AND(&allowed, &allowed, cpus);
    pthread_setaffinity_np(thread_, sizeof(allowed), &allowed);
    bound_to_.store(cpus);
  }

  [[noreturn]] static void* run_thread(void* worker) { static_cast<Worker*>(worker)->run_jobs(); }

  [[noreturn]] void run_jobs() {
    count_awake_time_from_now();
    for (;;) {
      if (!await_job()) continue;
      job_->help(number_);
      state_.store(State::finished);
      finished_.signal();
    }
  }

  /// Returns false if the job was withdrawn before this thread could begin it.
  bool await_job() {
    const auto is_assigned = [this] { return state_.load() == State::assigned; };
    Spin spin{spin_time_.load(std::memory_order_relaxed)};
    while (!is_assigned()) {
      if (spin.pause()) continue;
      assigned_.sleep_unless(is_assigned);
      break;
    }
    State expected = State::assigned;
    return state_.compare_exchange_strong(expected, State::working);
  }

  std::atomic<State> state_{State::idle};
  int number_ = 0;
  const Assignment* job_ = nullptr;
  std::atomic<Duration> spin_time_{};
  Wakeup assigned_;
  Wakeup finished_;
  std::atomic<const cpu_set_t*> bound_to_{nullptr};
  bool started_ = false;
  pthread_t thread_{};
  cpu_set_t unbound_cpus_{};
};

struct Pool {
  /// Returns whether the last job ended so recently that spinning since then would have paid.
  [[nodiscard]] bool is_in_use() const {
    return Instant::clock::now() < last_job_end.load(std::memory_order_relaxed) + worker_spin_time;
  }

  std::array<Worker, max_threads - 1> workers;
  std::atomic<Instant> last_job_end{};
};

/// Counts the workers that fit on `cpus` beside the calling thread. While the cores are contended
/// none is bound, so that the scheduler can use the other nodes.
int room_for_workers(const cpu_set_t* cpus) {
  if (cpus == nullptr || cores_are_contended()) return 0;
  return CPU_COUNT(cpus) - (CPU_ISSET(sched_getcpu(), cpus) ? 1 : 0);
}

void run_with_workers(int helpers, const Assignment& job, FunctionRef<void()> lead) {
  auto& pool = per_process<Pool>();
  // Concurrent callers share the default number of workers instead of each bringing its own.
  const int available = std::min(std::max(helpers + 1, default_threads()), max_threads) - 1;
  std::array<Worker*, max_threads> assigned;
  int count = 0;
  int room = room_for_workers(job.near_cpus);
  for (int i = 0; i < available && count < helpers; ++i) {
    Worker& worker = pool.workers[i];
    if (worker.try_assign(job, count + 1, room > 0 ? job.near_cpus : nullptr))
      assigned[count++] = &worker;
    // A worker that is busy with another transfer on the same node takes up room too.
    if (room > 0 && worker.is_bound_to(*job.near_cpus)) --room;
  }
  lead();
  for (int i = 0; i < count; ++i) assigned[i]->withdraw_or_wait();
  pool.last_job_end.store(Instant::clock::now(), std::memory_order_relaxed);
}

}  // namespace

int threads_that_pay_now(int planned, int64_t bytes) {
  if (planned == 1) return 1;
  if (cores_are_contended()) return threads_that_pay(planned, bytes, WorkerState::contended);
  return threads_worth_waking(planned, bytes);
}

int threads_worth_waking(int planned, int64_t bytes) {
  if (planned == 1) return 1;
  const bool is_in_use = per_process<Pool>().is_in_use() && !cores_are_contended();
  return threads_that_pay(planned, bytes, is_in_use ? WorkerState::in_use : WorkerState::asleep);
}

void with_helpers(int helpers, const cpu_set_t* near_cpus, FunctionRef<void(int)> help,
                  FunctionRef<void()> lead) {
  if (helpers == 0) return lead();
  run_with_workers(helpers, {.help = help, .near_cpus = near_cpus, .spin_time = worker_spin_time},
                   lead);
}

void parallel_for(int parts, int threads, FunctionRef<void(int)> work) {
  threads = std::clamp(std::min(threads, parts), 1, max_threads);
  Loop loop{parts, threads, work};
  const auto help = [&](int number) { loop.help(number); };
  if (threads == 1) {
    help(0);
  } else {
    const Duration spin_time = per_process<Pool>().is_in_use() ? worker_spin_time : Duration{};
    run_with_workers(threads - 1, {.help = help, .near_cpus = nullptr, .spin_time = spin_time},
                     [&] { help(0); });
  }
  loop.rethrow();
}

}  // namespace ndcopy::detail
