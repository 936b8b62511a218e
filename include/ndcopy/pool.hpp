// Pools that hand out memory in stream order, so that a temporary array costs neither an allocation
// by the driver nor a wait.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "ndcopy/buffer.hpp"
#include "ndcopy/detail/spare.hpp"
#include "ndcopy/stream.hpp"

namespace ndcopy {

namespace detail {
class BlockPool;

// These take the `data()` of a buffer.
NDCOPY_API void note_block_use(const void* data, const Stream& stream);
NDCOPY_API void detach_block_stream(const void* data);
NDCOPY_API void mark_block_lent(const void* data);
}  // namespace detail

/// The settings of a `MemoryPool`. A *block* is one allocation from the driver.
struct PoolSettings {
  /// The most bytes that the pool may hold, whether in buffers or cached.
  std::size_t max_bytes = SIZE_MAX;
  /// Before the pool grows, it frees idle blocks until it caches no more than this many bytes.
  std::size_t max_cached_bytes = std::size_t{1} << 30;
  /// Lets an allocation wait for the work that still uses a freed block. It waits only if it would
  /// otherwise fail, or if the cache is over its limit and holds four busy blocks of the wanted
  /// size.
  bool may_wait = true;
  /// Lets the pool reuse blocks that `mark_lent` has marked. Otherwise they go back to the driver.
  bool reuses_lent_blocks = true;
  detail::Spare<> spare = {};
};

/// The counters of a `MemoryPool`. Sizes count whole blocks. Peaks are since the last `release`.
struct PoolStatistics {
  std::size_t held_bytes = 0;  ///< The bytes that are in buffers or cached.
  std::size_t used_bytes = 0;  ///< The bytes that are in buffers.
  std::size_t peak_held_bytes = 0;
  std::size_t peak_used_bytes = 0;
  std::uint64_t allocations = 0;
  std::uint64_t driver_allocations = 0;  ///< The allocations that no cached block could serve.
  detail::Spare<> spare = {};
};

/// Caches one kind of memory of one device. Copies of a `MemoryPool` refer to the same pool, and
/// any thread may use it.
///
/// Destroying a buffer from a pool waits for nothing. The pool can give its block at once to later
/// work on the same stream. Other streams and the host get the block only when all the work that
/// used it is complete. If a graph has captured a use, the block is reserved until the graph is
/// destroyed.
///
/// Buffers may outlive their pool. Destroying the last copy of a pool calls `release`.
class NDCOPY_API MemoryPool {
 public:
  /// Makes a pool of the kind of memory that `Buffer{device, count, memory}` would allocate.
  explicit MemoryPool(Device device, Memory memory = Memory::device,
                      const PoolSettings& settings = {});
  /// Returns the pool that the whole process shares for this memory.
  static MemoryPool default_of(Device device, Memory memory = Memory::device);

  // There is no move constructor, so that no pool is ever left empty.
  MemoryPool(const MemoryPool&) = default;
  MemoryPool& operator=(const MemoryPool&) = default;
  ~MemoryPool() = default;

  /// Returns a buffer for work that is queued on `stream` from now on. Earlier work on that stream
  /// may still use the memory, so the host and other streams must wait for `stream` before they
  /// touch it. The buffer is freed in the order of `stream`. A borrowed stream must therefore
  /// outlive the buffer, unless you call `detach_stream`. Throws `out_of_memory` or `overflow`.
  template <class T>
  [[nodiscard]] Buffer<T> allocate(std::size_t count, const Stream& stream) const {
    return make_buffer<T>(count, &stream);
  }
  /// Returns a buffer that no queued work uses, so the host or any stream may use it at once. Call
  /// `note_use` for any work that may still be running when the buffer is destroyed.
  template <class T>
  [[nodiscard]] Buffer<T> allocate(std::size_t count) const {
    return make_buffer<T>(count, nullptr);
  }

  /// Applies `settings` to later allocations.
  void configure(const PoolSettings& settings) const;
  [[nodiscard]] PoolSettings settings() const;
  /// Frees the cached blocks that no work uses, and returns their size in bytes. The driver may
  /// wait for the whole device. `release_scratch` does this for all the pools of a device.
  std::size_t release() const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] PoolStatistics statistics() const;

  [[nodiscard]] Device device() const noexcept { return device_; }
  /// Returns the kind of memory that the pool holds. A pool of the host holds `pageable` memory.
  [[nodiscard]] Memory memory() const noexcept { return memory_; }

 private:
  MemoryPool(std::shared_ptr<detail::BlockPool> blocks, Device device, Memory memory) noexcept;

  template <class T>
  [[nodiscard]] Buffer<T> make_buffer(std::size_t count, const Stream* stream) const {
    Buffer<T> buffer;
    buffer.allocation_ = take(count, sizeof(T), alignof(T), stream);
    return buffer;
  }
  [[nodiscard]] detail::Allocation take(std::size_t count, std::size_t element_size,
                                        std::size_t alignment, const Stream* stream) const;

  std::shared_ptr<detail::BlockPool> blocks_;
  Device device_;
  Memory memory_;
};

// The next three functions do nothing for an empty buffer, and throw `invalid_argument` for one
// that is not from a pool. A buffer that has grown is no longer from a pool.

/// Tells the pool that the work queued so far on `stream`, of any device, may use the buffer. The
/// pool then does not give the block to other streams until that work is complete. Does not wait.
template <class T>
void note_use(const Buffer<T>& buffer, const Stream& stream) {
  detail::note_block_use(buffer.data(), stream);
}

/// Calls `note_use` for the stream that the buffer was allocated on, and then forgets that stream,
/// so that the caller may destroy it before the buffer.
template <class T>
void detach_stream(const Buffer<T>& buffer) {
  detail::detach_block_stream(buffer.data());
}

/// Tells the pool that other code may use the buffer on streams that the caller does not know.
/// After the buffer is freed, its block is reused only when all the work then queued on the pool's
/// device is complete. If the driver cannot report that, the block goes back to the driver. Freeing
/// the buffer still waits for nothing.
///
/// On CUDA, a later allocation records an event for the whole context to find this out, which ends
/// any graph capture in the context with an error. An allocation for a capturing stream never
/// records that event.
template <class T>
void mark_lent(const Buffer<T>& buffer) {
  detail::mark_block_lent(buffer.data());
}

}  // namespace ndcopy
