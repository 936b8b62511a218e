#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>

namespace ndcopy::detail {

/// The process's one `T`, made on first use and never destroyed, so that its threads may outlive
/// `main`. The child of a fork has none of those threads, and so gets a new `T`. Racing first uses
/// may each construct one, so the constructor must start nothing.
template <class T>
T& per_process() {
  static std::atomic<T*> instance{nullptr};
  static std::atomic<bool> registered{false};
  T* current = instance.load(std::memory_order_acquire);
  if (current != nullptr) return *current;
  if (!registered.load()) {
    pthread_atfork(nullptr, nullptr, [] { instance.store(nullptr); });
    registered.store(true);
  }
  auto made = std::make_unique<T>();
  return instance.compare_exchange_strong(current, made.get()) ? *made.release() : *current;
}

}  // namespace ndcopy::detail
