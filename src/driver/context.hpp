// Calls into a driver for one context, and keeps track of whether that context still works.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "driver/modules.hpp"
#include "support/fork.hpp"

namespace ndcopy::detail {

/// The state that all copies of a `Context` share. A lost context runs no more work.
struct ContextHealth {
  std::atomic<bool> lost{false};
  std::once_flag first_loss;
  std::array<char, 512> why_lost{};    // This is written before `lost`.
  std::atomic<bool> destroyed{false};  // If set, another context may have the same handle.
  HomeProcess home;
  std::atomic<bool> probing{false};
  /// Each running host step shares this lock. No step begins once the context is lost.
  std::shared_mutex host_steps;
};

/// Binds a module's functions to one context, and turns their failures into exceptions.
class Context {
 public:
  Context(const Module& module, ContextHandle handle, int index, ContextHealth& health)
      : module_(&module), handle_(handle), index_(index), health_(&health) {}

  [[nodiscard]] const Module& module() const { return *module_; }
  [[nodiscard]] ContextHandle handle() const { return handle_; }
  /// Returns the name of the device, such as "cuda:0".
  [[nodiscard]] std::string name() const;

  /// Calls a function of the table and throws if it fails. A lost context fails without a call.
  template <class Function, class... Args>
  void call(Function BackendTable::* function, Args... args) const {
    const Result result = is_lost() ? Result::context_lost : attempt(function, args...);
    if (result != Result::ok) raise(result, module_->operation_of(function));
  }

  /// Calls a function and returns its result, for destructors and others that must not throw.
  template <class Function, class... Args>
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Result attempt(Function BackendTable::* function, Args... args) const noexcept {
    if (is_inherited() || health_->destroyed.load()) return Result::context_lost;
    const Result result = (module_->table->*function)(handle_, args...);
    if (result == Result::context_lost) note_loss(module_->table->last_error());
    return result;
  }

  /// Marks the context as lost. Later errors give the first reason that was noted.
  void note_loss(const char* reason) const noexcept;
  /// Records that the context's owner has destroyed it. No call reaches the driver after that.
  void note_destruction() const noexcept;
  /// Whether a parent process opened the context. Drivers do not survive a fork, so no call reaches
  /// the driver then, and the locks of the context's pools may be held for ever.
  [[nodiscard]] bool is_inherited() const { return health_->home.is_inherited(); }
  [[nodiscard]] bool is_lost() const { return health_->lost.load() || is_inherited(); }
  /// Throws if the context is lost, as any call would.
  void require_alive(const char* operation) const {
    if (is_lost()) raise(Result::context_lost, operation);
  }
  /// Throws the error of a lost context. It does not wait for a host step, so one may call it.
  [[noreturn]] void raise_loss(const char* operation) const;
  [[nodiscard]] std::shared_mutex& host_steps() const { return health_->host_steps; }
  /// Lets another thread ask the driver whether the context is lost. Never waits.
  void probe() const noexcept;

  /// Records the event without throwing, or at worst waits for the stream. Returns false if neither
  /// can be done, so that the end of the stream's work cannot be known.
  [[nodiscard]] bool mark_end(StreamHandle stream, EventHandle event) const noexcept;

  [[nodiscard]] StreamInfo inspect(StreamHandle stream) const {
    StreamInfo info{};
    call(&BackendTable::inspect_stream, stream, &info);
    if (info.capturing && module_->table->tie_to_graph == nullptr) refuse_capture();
    return info;
  }

  /// Returns the address under which the device sees pinned memory.
  [[nodiscard]] std::uint64_t on_device(const void* pinned) const {
    PointerInfo info{};
    call(&BackendTable::classify, pinned, &info);
    return info.device_address;
  }

 private:
  [[noreturn]] void raise(Result result, const char* operation) const;
  [[noreturn]] void refuse_capture() const;

  const Module* module_;
  ContextHandle handle_;
  int index_;
  ContextHealth* health_;
};

/// Owns a driver's event.
class GpuEvent {
 public:
  GpuEvent(Context context, bool timed) : context_(context) {
    context.call(&BackendTable::create_event, timed, &handle_);
  }
  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;
  // Destroying fails only if the context is gone, and then the event is gone too.
  ~GpuEvent() { context_.attempt(&BackendTable::destroy_event, handle_); }

  [[nodiscard]] EventHandle handle() const { return handle_; }
  void record(StreamHandle stream) const {
    context_.call(&BackendTable::record_event, stream, handle_);
  }
  void wait() const { context_.call(&BackendTable::wait_event, handle_); }
  [[nodiscard]] bool passed() const {
    bool result = false;
    context_.call(&BackendTable::query_event, handle_, &result);
    return result;
  }

 private:
  Context context_;
  EventHandle handle_ = nullptr;
};

}  // namespace ndcopy::detail
