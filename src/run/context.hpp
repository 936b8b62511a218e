#pragma once

#include <memory>

#include "run/modules.hpp"

namespace ndcopy::detail {

/// A module's functions bound to one context, with failures as exceptions.
class Context {
 public:
  Context(const Module& module, ContextHandle handle) : module_(&module), handle_(handle) {}

  [[nodiscard]] const Module& module() const { return *module_; }
  [[nodiscard]] ContextHandle handle() const { return handle_; }

  template <class Function, class... Args>
  void call(Function BackendTable::* function, Args... args) const {
    module_->check(attempt(function, args...));
  }

  /// For destructors and other places that have their own answer to a failure.
  template <class Function, class... Args>
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Result attempt(Function BackendTable::* function, Args... args) const noexcept {
    return (module_->table->*function)(handle_, args...);
  }

  [[nodiscard]] StreamInfo inspect(StreamHandle stream) const {
    StreamInfo info{};
    call(&BackendTable::inspect_stream, stream, &info);
    return info;
  }

  /// The address under which the device sees pinned memory.
  [[nodiscard]] std::uint64_t on_device(const void* pinned) const {
    PointerInfo info{};
    call(&BackendTable::classify, pinned, &info);
    return info.device_address;
  }

 private:
  const Module* module_;
  ContextHandle handle_;
};

/// Owns a driver's event.
class GpuEvent {
 public:
  GpuEvent(Context context, bool timed) : context_(context) {
    context.call(&BackendTable::create_event, timed, &handle_);
  }
  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;
  // This fails only with the context gone, and the event with it.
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
