// What the opaque handles that several files use point to.
#pragma once

#include <string>

#include "ndcopy/buffer.hpp"
#include "ndcopy/ndcopy.h"
#include "ndcopy/stream.hpp"

struct ndcopy_device {
  ndcopy::Device device;
  std::string name;
  std::string description;
  const ndcopy_device* next;  // In the list of all that were ever opened.
};

struct ndcopy_buffer {
  /// Owns the memory of a mask's indices, which `bytes` borrows: a buffer cannot change its type.
  ndcopy::Buffer<std::int64_t> lender{};
  ndcopy::Buffer<std::byte> bytes;
  const ndcopy_device* device;
};

struct ndcopy_stream {
  ndcopy::Stream stream;
  const ndcopy_device* device;
};

struct ndcopy_timer {
  ndcopy::Timer timer;
};

namespace ndcopy::c {

/// The one handle of `device`.
const ndcopy_device* handle_of(Device device);

}  // namespace ndcopy::c
