// Controls scratch: the pinned and device memory that the library keeps for staging transfers.
#pragma once

#include <cstddef>
#include <functional>

#include "ndcopy/detail/spare.hpp"
#include "ndcopy/device.hpp"

namespace ndcopy {

/// Supplies scratch memory in place of the driver. Any thread that copies may call either function.
/// `memory` is `pinned` or `device`.
struct ScratchAllocator {
  /// Returns memory aligned to 256 bytes that every stream may use, or null if there is none.
  std::function<void*(std::size_t bytes, Memory memory)> allocate;
  /// Frees the memory, which no work uses any longer. It must not throw.
  std::function<void(void* data, std::size_t bytes, Memory memory)> deallocate;
};

/// The settings of one device's scratch pool.
struct ScratchSettings {
  std::size_t max_pinned_bytes = std::size_t{1} << 30;
  std::size_t max_device_bytes = std::size_t{1} << 30;
  ScratchAllocator allocator = {};
  detail::Spare<> spare = {};
};

/// The bytes that a scratch pool holds, idle or in use, and their peaks since the last release.
struct ScratchUsage {
  std::size_t pinned_bytes = 0;
  std::size_t device_bytes = 0;
  std::size_t peak_pinned_bytes = 0;
  std::size_t peak_device_bytes = 0;
};

/// Releases idle scratch, then applies `settings` to later allocations. Throws `invalid_argument`
/// if the allocator has only one of its functions.
NDCOPY_API void configure_scratch(Device device, ScratchSettings settings);

/// Frees the scratch that no running copy uses, and the idle blocks of the device's memory pools.
/// The driver may wait for the whole device.
NDCOPY_API void release_scratch(Device device);

/// Returns how much scratch the library holds for the device.
NDCOPY_API ScratchUsage scratch_usage(Device device);

}  // namespace ndcopy
