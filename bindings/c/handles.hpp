// What the opaque handles of devices and streams point to.
#pragma once

#include <string>

#include "ndcopy/ndcopy.h"
#include "ndcopy/stream.hpp"

struct ndcopy_device {
  ndcopy::Device device;
  std::string name;
  std::string description;
  const ndcopy_device* next;  // In the list of all that were ever opened.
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
