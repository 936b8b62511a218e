#pragma once

#include <optional>

#include "ndcopy/stream_pool.hpp"

namespace ndcopy::detail {

/// A stream on which work waits behind nothing else. The host's does it inside each call.
class IdleStream {
 public:
  explicit IdleStream(Device device);
  [[nodiscard]] const Stream& get() const { return lease_ ? lease_->stream() : in_call_; }

 private:
  std::optional<StreamPool::Lease> lease_;
  Stream in_call_ = Stream::default_of({});
};

}  // namespace ndcopy::detail
