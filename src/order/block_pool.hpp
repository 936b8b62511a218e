// The cache of blocks behind a `MemoryPool`.
//
// Each block is one allocation of the driver and is never split, so it is a whole `cl_mem` on
// OpenCL. Sizes are rounded up to classes, and freed blocks are cached by size with their uses. An
// allocation first looks for a block without calling the driver, then polls a few old blocks, and
// only then grows the pool. Blocks go back to the driver only when the pool grows or is released.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "ndcopy/pool.hpp"
#include "order/block_uses.hpp"

namespace ndcopy::detail {

struct PoolBlock {
  /// Says what must happen before a block that code with unknown streams has used is free.
  enum class Loan : unsigned char { none, needs_device_event, needs_driver_release };

  BlockPool* pool = nullptr;
  std::list<PoolBlock>::iterator position;
  std::size_t bytes = 0;
  void* data = nullptr;
  void* native = nullptr;
  BlockUser user;  // While the block is in a buffer, this is the stream that it will be freed on.
  std::atomic<Loan> loan{Loan::none};
  BlockUses uses;
};

class BlockPool {
 public:
  /// `gpu` is null for pageable memory.
  BlockPool(Gpu* gpu, Memory memory, const PoolSettings& settings)
      : gpu_(gpu), memory_(memory), settings_(settings) {}

  /// Returns a block of at least `bytes` that `user` may use. Throws `out_of_memory`.
  PoolBlock& take(std::size_t bytes, const BlockUser& user);
  /// Notes a use by the block's stream, and caches the block. Never waits.
  void give_back(PoolBlock& block) noexcept;
  /// Notes a use by the block's stream, and forgets that stream.
  void detach(PoolBlock& block) const;
  void mark_lent(PoolBlock& block) const;

  /// Frees the idle blocks, and returns their bytes.
  std::size_t release();
  void configure(const PoolSettings& settings);
  [[nodiscard]] PoolSettings settings() const;
  [[nodiscard]] PoolStatistics statistics() const;

  [[nodiscard]] Gpu* gpu() const { return gpu_; }
  [[nodiscard]] Memory memory() const { return memory_; }
  /// A forked child must not use its parent's pool, whose lock may be held for good.
  [[nodiscard]] bool is_inherited() const { return home_.is_inherited(); }

 private:
  using Blocks = std::list<PoolBlock>;
  struct SizeClass {
    Blocks cached;           // The block that was freed last is at the back.
    std::size_t blocks = 0;  // This also counts the blocks that are in buffers.
  };
  enum class Search : bool { quick, exhaustive };

  PoolBlock& find_or_allocate(std::size_t bytes, const BlockUser& user);
  PoolBlock& allocate_despite_shortage(std::size_t bytes, const BlockUser& user);
  PoolBlock* reuse(std::size_t bytes, const BlockUser& user, Search search);
  /// Adds a block. Returns null at the cap, or with `shortage` set if the driver has no memory.
  PoolBlock* grow(std::size_t bytes, std::exception_ptr& shortage);
  /// Moves a block into `in_buffers_`. The caller holds the lock.
  PoolBlock* hand_out(Blocks& from, Blocks::iterator block);
  /// The caller holds the lock, and the pool has a GPU.
  [[nodiscard]] bool reuses_lent_blocks() const;
  /// Returns whether it is time for `record_device_events`.
  [[nodiscard]] bool has_enough_lent_blocks() const;
  /// Records one event behind all the device's work, for the cached blocks that need it.
  void record_device_events(const BlockUser& user);
  /// Frees idle blocks until at most `limit` bytes are cached, and any that may not be used again.
  std::size_t trim(std::size_t limit);
  /// Returns whether an allocation should wait for a cached block instead of growing the pool.
  bool is_backlogged(std::size_t bytes);
  bool has_blocks_to_wait_for();
  void allocate_memory(PoolBlock& block) const;
  void free_memory(const PoolBlock& block) const noexcept;

  Gpu* const gpu_;
  const Memory memory_;
  const HomeProcess home_;
  mutable std::mutex mutex_;  // This is held while events are polled, but not while allocating.
  PoolSettings settings_;
  PoolStatistics statistics_;
  std::map<std::size_t, SizeClass> by_size_;
  Blocks in_buffers_;
  Blocks lent_;  // These are cached, but have a `loan`.
};

}  // namespace ndcopy::detail
