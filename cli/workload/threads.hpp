#pragma once

#include <algorithm>
#include <cstdint>
#include <ndcopy/device.hpp>
#include <thread>
#include <vector>

namespace workload {

/// Calls `work(first, last)` on ranges that together make [0, count), in parallel if it is large.
template <class Work>
void in_parallel(std::int64_t count, const Work& work) {
  constexpr std::int64_t min_per_thread = 1 << 18;
  const auto parts = std::clamp<std::int64_t>(count / min_per_thread, 1, ndcopy::host_threads());
  std::vector<std::jthread> helpers;
  for (std::int64_t part = 1; part < parts; ++part) {
    helpers.emplace_back([&, part] {
      work(count / parts * part, part + 1 == parts ? count : count / parts * (part + 1));
    });
  }
  work(std::int64_t{0}, count / parts);
}

}  // namespace workload
