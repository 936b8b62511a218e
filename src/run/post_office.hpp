#pragma once

#include <list>
#include <map>
#include <memory>

#include "run/context.hpp"
#include "run/mailbox.hpp"

namespace ndcopy::detail {

/// A place in a stream's work, as far as failures go.
struct Address {
  std::shared_ptr<Mailbox> mailbox;
  Mailbox::Epoch epoch = 0;

  void post(const std::exception_ptr& failure) const noexcept { mailbox->post(epoch, failure); }
};

/// Brings the failures that the driver of one device does not know of to its streams: those of host
/// steps, and of work that other devices do for them. Only streams with such work have a mailbox.
class PostOffice {
 public:
  [[nodiscard]] bool is_empty() const { return !in_use_.load(); }

  /// Where work that is queued now reports.
  Address address_of(std::uint64_t stream_id);
  /// Null if the stream has none.
  std::shared_ptr<Mailbox> mailbox_of(std::uint64_t stream_id);
  /// For a stream that is destroyed, as another may get its id.
  void forget(std::uint64_t stream_id);

  /// Reports at `address` what a wait for the work queued so far in a stream of `far` would.
  void follow(Address address, const Context& far, StreamHandle stream);
  /// The first failure up to `address`, which the stream has passed, or null.
  std::exception_ptr collect(const Address& address);

 private:
  struct FarWork {
    FarWork(Address to, const Context& far) : address(std::move(to)), end(far, false) {}

    /// Returns false if the work is still going on.
    [[nodiscard]] bool report() const noexcept;

    Address address;
    GpuEvent end;
  };

  void drop_unused();

  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Mailbox>> mailboxes_;
  std::list<FarWork> far_work_;
  std::atomic<bool> in_use_{false};
};

}  // namespace ndcopy::detail
