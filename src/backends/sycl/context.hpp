// What the module keeps for each pair of a SYCL context and a device in it.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <sycl/sycl.hpp>

#include "backends/table.hpp"

namespace ndcopy::detail::sycl_module {

/// Lives until the process ends. Its handle is the address of its own copy of the `sycl::context`.
class Context {
 public:
  /// The same one for equal arguments.
  static Context& of(const sycl::context& context, const sycl::device& device);
  /// Takes a handle, or a caller's `sycl::context*`, which stands for the context's first device.
  static Context& of(ContextHandle handle);
  /// All that there are, as a list through `next`.
  static Context* newest();

  Context(sycl::context context, sycl::device its_device);

  [[nodiscard]] Context* next() const { return next_; }
  [[nodiscard]] ContextHandle handle() const { return const_cast<sycl::context*>(&native); }

  sycl::queue& queue(StreamHandle stream) {
    return stream != nullptr ? *static_cast<sycl::queue*>(stream) : default_queue_;
  }
  /// Out of order, so that no stream's time stamps wait for another's. Null without profiling.
  sycl::queue* clock_queue() { return clock_queue_ ? &*clock_queue_ : nullptr; }
  /// `priority` is -1, 0 or 1.
  sycl::queue* create_queue(int priority);
  /// Does not wait for the queue's work.
  void destroy_queue(sycl::queue* queue);
  /// Equal for copies of one queue, and never that of an earlier queue.
  std::uint64_t id_of(const sycl::queue& queue);

  /// Leaves `work` to the first `tidy` after the queue has passed this point.
  void when_passed(sycl::queue& queue, std::function<void()> work);
  void tidy();

  /// Keeps the first until it is thrown.
  void note_failure(std::string message);
  /// Throws, once, an asynchronous error of the module's own queues. Those of a borrowed queue
  /// are left for its owner, as asking for them ends the process if the queue has no handler.
  void throw_failure();

  const sycl::context native;
  const sycl::device device;
  const std::uint64_t max_allocation;

 private:
  struct Chore {
    sycl::event after;
    std::function<void()> work;
  };
  using WeakQueue = sycl::ext::oneapi::weak_object<sycl::queue>;

  sycl::queue make_queue(const sycl::property_list& properties);

  std::mutex mutex_;
  std::list<sycl::queue> queues_;
  std::list<Chore> chores_;
  std::map<WeakQueue, std::uint64_t, sycl::ext::oneapi::owner_less<sycl::queue>> ids_;
  std::uint64_t last_id_ = 0;
  std::optional<std::string> failure_;
  sycl::queue default_queue_;
  std::optional<sycl::queue> clock_queue_;
  Context* next_ = nullptr;
};

bool has_passed(const sycl::event& event);

}  // namespace ndcopy::detail::sycl_module
