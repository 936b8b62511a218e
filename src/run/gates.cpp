#include "run/gates.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <thread>
#include <utility>

#include "support/per_process.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {
namespace {

constexpr std::size_t gates_per_allocation = 2048;
/// After a step the next is usually due within a chunk's time on the link. A stream that takes
/// longer is polled between naps.
constexpr std::chrono::microseconds spin_time{1000};
constexpr std::chrono::microseconds nap_time{50};
/// After this many steps of one stream, the others get their turn.
constexpr std::uint32_t steps_per_turn = 16;

}  // namespace

struct GatedWork::Job {
  enum class Progress : unsigned char { none, some, retired };

  Job(GatePool& owner, HostSteps work) : pool(owner), steps(std::move(work)), gate(owner.take()) {}

  [[nodiscard]] std::uint32_t last_signal() const { return steps.count + 1; }

  void raise(std::uint32_t steps_done) const {
    gate.counters->by_host.store(steps_done, std::memory_order_release);
    if (const auto tell = pool.context().module().table->flags_changed) tell();
  }

  Progress advance() {
    const std::scoped_lock lock{mutex};
    const std::uint32_t signalled = gate.counters->by_stream.load(std::memory_order_acquire);
    if (abandoned) return Progress::retired;
    if (signalled == last_signal() && done == steps.count) {
      pool.give_back(gate);
      return Progress::retired;
    }
    const std::uint32_t first = done;
    const auto is_due = [&](int64_t step) {
      return step < std::min(steps.count, first + steps_per_turn) &&
             gate.counters->by_stream.load(std::memory_order_acquire) >=
                 std::max<int64_t>(step + 1 - steps.lead, 1);
    };
    const auto report = [&](int64_t /*step*/) { raise(++done); };
    if (!is_due(first)) return Progress::none;
    try {
      steps.attempt({first, is_due, report});
    } catch (...) {
      pool.note_failure(std::current_exception());
      report(done);
    }
    return done == first ? Progress::none : Progress::some;
  }

  GatePool& pool;
  HostSteps steps;
  GatePool::Gate gate;
  std::mutex mutex;
  std::uint32_t done = 0;
  bool abandoned = false;  // The stream may never signal again, so the gate is not reused.
};

namespace {

class Dispatcher {
 public:
  void add(std::shared_ptr<GatedWork::Job> job) {
    const std::scoped_lock lock{mutex_};
    if (!started_) std::thread{[this] { serve(); }}.detach();
    started_ = true;
    arrivals_.push_back(std::move(job));
    has_arrivals_.store(true);
    wake_.notify_one();
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Progress = GatedWork::Job::Progress;

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "ndcopy gates");
    Clock::time_point busy_until{};
    for (;;) {
      const bool spinning = Clock::now() < busy_until;
      bool progressed = (!spinning || has_arrivals_.load()) && collect(!spinning);
      jobs_.remove_if([&](const auto& job) {
        const Progress progress = job->advance();
        progressed |= progress != Progress::none;
        return progress == Progress::retired;
      });
      if (progressed) busy_until = Clock::now() + spin_time;
      relax();
    }
  }

  bool collect(bool may_sleep) {
    std::unique_lock lock{mutex_};
    const auto arrived = [this] { return !arrivals_.empty(); };
    if (may_sleep && jobs_.empty()) wake_.wait(lock, arrived);
    if (may_sleep && !wake_.wait_for(lock, nap_time, arrived)) return false;
    jobs_.splice(jobs_.end(), arrivals_);
    has_arrivals_.store(false);
    return true;
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  bool started_ = false;
  std::atomic<bool> has_arrivals_{false};
  std::list<std::shared_ptr<GatedWork::Job>> arrivals_;
  std::list<std::shared_ptr<GatedWork::Job>> jobs_;  // The thread's own.
};

}  // namespace

GatePool::Gate GatePool::take() {
  std::unique_lock lock{mutex_};
  if (free_.empty()) {
    // The dispatcher takes this lock, so it is never held across a driver call.
    lock.unlock();
    void* memory = nullptr;
    context_.call(&BackendTable::allocate, true, gates_per_allocation * sizeof(Counters), &memory);
    const std::uint64_t on_device = context_.on_device(memory);
    lock.lock();
    made_ += gates_per_allocation;
    free_.reserve(made_);
    for (std::size_t i = 0; i < gates_per_allocation; ++i) {
      free_.push_back(
          {new (static_cast<Counters*>(memory) + i) Counters, on_device + i * sizeof(Counters)});
    }
  }
  const Gate gate = free_.back();
  free_.pop_back();
  gate.counters->by_stream.store(0);
  gate.counters->by_host.store(0);
  return gate;
}

void GatePool::give_back(Gate gate) noexcept {
  const std::scoped_lock lock{mutex_};
  free_.push_back(gate);
}

void GatePool::note_failure(std::exception_ptr failure) noexcept {
  const std::scoped_lock lock{mutex_};
  if (!failure_) failure_ = std::move(failure);
  failed_.store(true);
}

void GatePool::rethrow_failure() {
  if (!failed_.load()) return;
  const std::scoped_lock lock{mutex_};
  failed_.store(false);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

GatedWork::GatedWork(GatePool& pool, StreamHandle stream, HostSteps steps)
    : stream_(stream), job_(std::make_shared<Job>(pool, std::move(steps))) {
  per_process<Dispatcher>().add(job_);
}

GatedWork::~GatedWork() {
  if (finished_) return;
  const std::scoped_lock lock{job_->mutex};
  job_->abandoned = true;
  job_->raise(job_->steps.count);
}

void GatedWork::signal(std::uint32_t value) const {
  job_->pool.context().call(&BackendTable::set_flag, stream_,
                            job_->gate.on_device + offsetof(GatePool::Counters, by_stream), value);
}

void GatedWork::await(std::uint32_t steps) const {
  job_->pool.context().call(&BackendTable::await_flag, stream_,
                            job_->gate.on_device + offsetof(GatePool::Counters, by_host), steps);
}

void GatedWork::finish() {
  signal(job_->last_signal());
  finished_ = true;
}

void hold_stream(GatePool& pool, StreamHandle stream, std::function<bool()> attempt) {
  GatedWork work{pool, stream, {1, 0, [attempt = std::move(attempt)](const StepWindow& window) {
                                  if (attempt()) window.report(0);
                                }}};
  work.signal(1);
  work.await(1);
  work.finish();
}

void notify_host(GatePool& pool, StreamHandle stream, std::function<void()> notify) {
  GatedWork work{pool, stream, {1, 0, [notify = std::move(notify)](const StepWindow& window) {
                                  notify();
                                  window.report(0);
                                }}};
  work.finish();
}

}  // namespace ndcopy::detail
