// Host work in stream order.
//
// A stream and the host signal each other through two counters in pinned memory. One thread
// watches the counters of all queued work and does whichever step is due, with the worker pool. It
// never waits on one stream, and never calls the driver, so a gate opens on nothing but earlier
// work in its own stream.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "run/context.hpp"
#include "run/conveyor.hpp"

namespace ndcopy::detail {

/// One device's counters, and the failures of host steps that no caller has seen yet.
class GatePool {
 public:
  struct Counters {
    alignas(64) std::atomic<std::uint32_t> by_stream;
    alignas(64) std::atomic<std::uint32_t> by_host;
  };
  struct Gate {
    Counters* counters;
    std::uint64_t on_device;
  };

  explicit GatePool(Context context) : context_(context) {}

  [[nodiscard]] const Context& context() const { return context_; }
  /// Both counters are 0.
  Gate take();
  void give_back(Gate gate) noexcept;

  void note_failure(std::exception_ptr failure) noexcept;
  /// Throws, once, what a host step has thrown.
  void rethrow_failure();

 private:
  Context context_;
  std::mutex mutex_;
  std::vector<Gate> free_;
  std::size_t made_ = 0;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

struct HostSteps {
  std::uint32_t count;
  /// Step i is due once the stream has signalled max(1, i + 1 - lead).
  std::uint32_t lead;
  /// Does any number of the steps that are due, or none to be asked again later.
  std::function<void(const StepWindow&)> attempt;
};

/// The stream's half of some host steps. They are handed over on construction, before anything in
/// the stream can wait for them. Destruction without `finish` cancels them and opens the gate.
class GatedWork {
 public:
  struct Job;

  GatedWork(GatePool& pool, StreamHandle stream, HostSteps steps);
  GatedWork(const GatedWork&) = delete;
  GatedWork& operator=(const GatedWork&) = delete;
  ~GatedWork();

  /// Queues a signal, from 1 to the number of steps.
  void signal(std::uint32_t value) const;
  /// Holds the stream until the host has done this many steps.
  void await(std::uint32_t steps) const;
  /// Queues the last signal, which makes all steps due.
  void finish();

 private:
  StreamHandle stream_;
  std::shared_ptr<Job> job_;
  bool finished_ = false;
};

/// Holds the stream at this point until `attempt` has returned true.
void hold_stream(GatePool& pool, StreamHandle stream, std::function<bool()> attempt);

/// Calls `notify` once the stream is past this point, without holding the stream.
void notify_host(GatePool& pool, StreamHandle stream, std::function<void()> notify);

}  // namespace ndcopy::detail
