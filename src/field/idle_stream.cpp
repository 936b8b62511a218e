#include "field/idle_stream.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

namespace ndcopy::detail {

IdleStream::IdleStream(Device device) {
  if (device.is_host()) return;
  // Never destroyed, as fields may outlive `main`.
  static auto& mutex = *new std::mutex;
  static auto& pools = *new std::vector<std::pair<Device, StreamPool>>;
  const std::scoped_lock lock{mutex};
  auto found = std::ranges::find(pools, device, &std::pair<Device, StreamPool>::first);
  if (found == pools.end()) {
    found = pools.emplace(found, device, StreamPool{device, std::numeric_limits<int>::max()});
  }
  lease_ = found->second.acquire();
}

}  // namespace ndcopy::detail
