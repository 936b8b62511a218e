// Host work in stream order.
//
// A stream and the host signal each other through two counters in pinned memory. One thread
// watches the counters of all queued work and does whichever step is due, with the worker pool. It
// never waits on one stream, and never calls the driver, so a gate opens on nothing but earlier
// work in its own stream. The process's exit waits for it, as a driver may free the counters then.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "run/context.hpp"
#include "run/conveyor.hpp"
#include "run/scratch_pool.hpp"

namespace ndcopy::detail {

struct Queue;

/// One device's counters.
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

  GatePool(Context context, ScratchPool& scratch);

  [[nodiscard]] const Context& context() const { return context_; }
  /// Makes sure of a free gate, ahead of scratch that could take the last pinned memory.
  void reserve();
  /// Both counters are 0.
  Gate take();
  void give_back(Gate gate) noexcept;

 private:
  /// Returns with a free gate.
  std::unique_lock<std::mutex> lock_stocked();

  Context context_;
  ScratchPool& scratch_;
  std::mutex mutex_;
  std::vector<Gate> free_;
  std::size_t made_ = 0;
};

struct HostSteps {
  std::uint32_t count;
  /// Step i is due once the stream has signalled max(1, i + 1 - lead).
  std::uint32_t lead;
  /// Does any number of the steps that are due, or none to be asked again later.
  std::function<void(const StepWindow&)> attempt;
};

/// The stream's half of some host steps. They are handed over on construction, before anything in
/// the stream can wait for them. Destruction without `finish` cancels them and opens the gate. So
/// does a lost context. What a step throws goes to the stream's next wait.
class GatedWork {
 public:
  struct Job;

  GatedWork(const Queue& queue, HostSteps steps);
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
void hold_stream(const Queue& queue, std::function<bool()> attempt);

/// Calls `notify` once the stream is past this point, without holding the stream.
void notify_host(const Queue& queue, std::function<void()> notify);

}  // namespace ndcopy::detail
