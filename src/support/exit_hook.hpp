#pragma once

#include <atomic>
#include <cstdlib>
#include <new>
#include <thread>

#include "support/per_process.hpp"

namespace ndcopy::detail {

/// Calls `Work` as the process exits. The child of a fork starts with it unarmed.
template <void (*Work)()>
class ExitHook {
 public:
  /// `Work` will run once, ahead of the exit handlers and static destructors that exist by now.
  static void arm() {
    if (std::atexit(fire) != 0) throw std::bad_alloc{};
    per_process<ExitHook>().armed_.store(true);
  }

  /// If the caller is an exit handler or destructor that comes after `Work`, repeats `Work` after
  /// it. Other threads cannot, or they could keep the process from ending.
  static void arm_again_if_late() {
    const ExitHook& hook = per_process<ExitHook>();
    if (hook.exiting_.load() == std::this_thread::get_id() && !hook.armed_.load()) arm();
  }

 private:
  static void fire() {
    auto& hook = per_process<ExitHook>();
    if (!hook.armed_.exchange(false)) return;
    hook.exiting_.store(std::this_thread::get_id());
    Work();
  }

  std::atomic<bool> armed_{false};
  std::atomic<std::thread::id> exiting_;
};

}  // namespace ndcopy::detail
