#pragma once

#include <functional>

#include "workload/workload.hpp"

namespace cli {

namespace nd = ndcopy;

/// The median wall time of a call, after one that warms up.
double median_seconds(const std::function<void()>& call);

struct Timing {
  double seconds = 0;
  double ceiling_seconds = 0;

  [[nodiscard]] double fraction() const { return ceiling_seconds / seconds; }
};

/// Of several rounds, the one whose fraction is the median.
Timing median_round(int rounds, const std::function<Timing()>& round);

/// Times the dense copies that rows are measured against, in buffers that it keeps between rows.
class Ceiling {
 public:
  /// With a stream, a driver's copy is queued and then waited for, as the rows are.
  Ceiling(nd::Device device, int threads, const nd::Stream* stream)
      : device_(device), threads_(threads), stream_(stream) {}

  /// memcpy on all threads within the host; the driver's copy within a device; DMA of pinned
  /// memory between them.
  double seconds(nd::Memory dst, nd::Memory src, std::int64_t bytes);

 private:
  nd::View filled(int side, nd::Memory memory, std::int64_t bytes);
  [[nodiscard]] double memcpy_seconds(std::byte* dst, const std::byte* src,
                                      std::int64_t bytes) const;

  nd::Device device_;
  int threads_;
  const nd::Stream* stream_;
  nd::Buffer<std::byte> buffers_[2][3];
};

}  // namespace cli
