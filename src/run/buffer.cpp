#include "ndcopy/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "run/access.hpp"
#include "support/fail.hpp"

namespace ndcopy::detail {
namespace {

constexpr std::size_t gpu_alignment = 256;
constexpr std::size_t huge_page_bytes = 2 * mib;

/// Large arrays ask for huge pages, as NumPy's do: strided access misses the TLB far less.
void* allocate_pageable(std::size_t bytes, std::size_t alignment) {
  const bool large = bytes >= 2 * huge_page_bytes;
  void* data = nullptr;
  if (posix_memalign(&data, std::max(alignment, large ? huge_page_bytes : gpu_alignment), bytes) !=
      0) {
    fail(ErrorCode::out_of_memory, "the host has no {} B to allocate; free memory or copy in parts",
         bytes);
  }
  if (large) madvise(data, bytes, MADV_HUGEPAGE);  // Only advice; the memory works without.
  return data;
}

}  // namespace

Allocation::Allocation(Device device, Memory memory, std::size_t count, std::size_t element_size,
                       std::size_t alignment)
    : owner_(device), memory_(device.is_host() ? Memory::pageable : memory) {
  if (__builtin_mul_overflow(count, element_size, &bytes_) || bytes_ > std::size_t{1} << 62) {
    fail(ErrorCode::overflow, "{} elements of {} B are more than 2^62 bytes; check the count",
         count, element_size);
  }
  if (bytes_ == 0) return;
  if (memory_ == Memory::pageable) {
    data_ = allocate_pageable(bytes_, alignment);
    return;
  }
  if (alignment > gpu_alignment) {
    fail(ErrorCode::invalid_argument,
         "the type is aligned to {} B, and a driver's memory to {}; use pageable memory", alignment,
         gpu_alignment);
  }
  Access::gpu(device)->context.call(&BackendTable::allocate, memory_ == Memory::pinned, bytes_,
                                    &data_);
}

Allocation::~Allocation() {
  if (data_ == nullptr) return;
  if (memory_ == Memory::pageable) {
    std::free(data_);
  } else {
    // This fails only with the context gone, and the memory with it.
    Access::gpu(owner_)->context.attempt(&BackendTable::release, memory_ == Memory::pinned, data_);
  }
}

}  // namespace ndcopy::detail
