#include "order/block_pool.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>

#include "memory/pageable.hpp"
#include "memory/shortage.hpp"
#include "order/pool_registry.hpp"

namespace ndcopy::detail {
namespace {

using Loan = PoolBlock::Loan;

/// A quick search looks at this many blocks of a size, so that a long backlog does not slow it.
constexpr std::size_t quick_search_blocks = 8;
/// This many busy blocks of a size keep a device fed, so more would only let the host run ahead.
constexpr std::size_t backlog_blocks = 4;
/// An event behind a whole device costs as much as a small copy. So the pool grows instead until
/// this many lent blocks can share one, unless they have this many bytes.
constexpr std::size_t lent_blocks_per_event = 16;
constexpr std::size_t lent_bytes_per_event = 32 * mib;
constexpr std::chrono::microseconds block_poll_interval{100};

std::size_t round_up_to(std::size_t bytes, std::size_t step) {
  return (bytes + step - 1) / step * step;
}

/// There are eight sizes to each power of two, and no step is larger than 32 MiB.
std::size_t size_class_of(std::size_t bytes) {
  return round_up_to(bytes,
                     std::clamp<std::size_t>(std::bit_floor(bytes) / 8, gpu_alignment, 32 * mib));
}

/// A cached block serves a request unless it is more than half as large again as a new one.
std::size_t largest_fit(std::size_t bytes) { return size_class_of(bytes) * 3 / 2; }

}  // namespace

PoolBlock& BlockPool::take(std::size_t bytes, const BlockUser& user) {
  if (gpu_ != nullptr) gpu_->context.require_alive("an allocation");
  PoolBlock& block = find_or_allocate(bytes, user);
  try {
    // The capture may be over when the buffer is freed, so the graph gets its tie now.
    if (user.info.capturing) block.uses.add(user);
  } catch (...) {
    give_back(block);
    throw;
  }
  block.user = user;
  return block;
}

PoolBlock& BlockPool::find_or_allocate(std::size_t bytes, const BlockUser& user) {
  if (PoolBlock* const block = reuse(bytes, user, Search::quick)) return *block;
  if (has_enough_lent_blocks()) record_device_events(user);
  for (;; std::this_thread::sleep_for(block_poll_interval)) {
    const bool waits = is_backlogged(bytes);
    if (PoolBlock* const block = reuse(bytes, user, Search::quick)) return *block;
    if (!waits) break;
  }
  release_closed_pools();
  trim(settings().max_cached_bytes);
  std::exception_ptr shortage;
  if (PoolBlock* const block = grow(size_class_of(bytes), shortage)) return *block;
  return allocate_despite_shortage(bytes, user);
}

PoolBlock& BlockPool::allocate_despite_shortage(std::size_t bytes, const BlockUser& user) {
  const std::size_t least = round_up_to(bytes, gpu_alignment);
  for (;; std::this_thread::sleep_for(block_poll_interval)) {
    record_device_events(user);
    const bool has_more_coming = has_blocks_to_wait_for();
    if (PoolBlock* const block = reuse(bytes, user, Search::exhaustive)) return *block;
    trim(0);
    std::exception_ptr shortage;
    if (PoolBlock* const block = grow(least, shortage)) return *block;
    if (shortage) {
      if (gpu_ != nullptr) gpu_->scratch.release_idle();  // This releases the other pools too.
      if (gpu_ == nullptr) release_pools_of(nullptr);
      if (PoolBlock* const block = grow(least, shortage)) return *block;
    }
    const PoolSettings limits = settings();
    const PoolStatistics now = statistics();
    const bool could_fit = now.used_bytes + least <= limits.max_bytes &&
                           (gpu_ == nullptr || least <= gpu_->max_allocation);
    if (limits.may_wait && has_more_coming && could_fit) continue;
    if (shortage) std::rethrow_exception(shortage);
    fail(
        ErrorCode::out_of_memory,
        "{}: an allocation of {} B failed: the pool holds {} B, {} of them in buffers, and its cap "
        "is {}; destroy buffers, wait for their streams or raise max_bytes",
        gpu_ != nullptr ? gpu_->name() : "host", bytes, now.held_bytes, now.used_bytes,
        limits.max_bytes);
  }
}

PoolBlock* BlockPool::reuse(std::size_t bytes, const BlockUser& user, Search search) {
  const bool quick = search == Search::quick;
  const std::scoped_lock lock{mutex_};
  const auto first = by_size_.lower_bound(bytes);
  const auto last = quick ? by_size_.upper_bound(largest_fit(bytes)) : by_size_.end();
  // The stream's own block is most likely one of the newest.
  for (auto size = first; size != last; ++size) {
    Blocks& cached = size->second.cached;
    auto block = cached.end();
    for (std::size_t left = std::min(quick_search_blocks, cached.size()); left > 0; --left) {
      if ((--block)->uses.allow(user, Polling::off)) return hand_out(cached, block);
    }
  }
  // The oldest are the most likely to have passed. A busy one goes to the back, to let others by.
  for (auto size = first; size != last; ++size) {
    Blocks& cached = size->second.cached;
    for (std::size_t left = std::min(quick ? quick_search_blocks : SIZE_MAX, cached.size());
         left > 0; --left) {
      if (cached.front().uses.allow(user, Polling::on)) return hand_out(cached, cached.begin());
      cached.splice(cached.end(), cached, cached.begin());
    }
  }
  return nullptr;
}

PoolBlock* BlockPool::hand_out(Blocks& from, Blocks::iterator block) {
  in_buffers_.splice(in_buffers_.end(), from, block);
  ++statistics_.allocations;
  statistics_.used_bytes += block->bytes;
  statistics_.peak_used_bytes = std::max(statistics_.peak_used_bytes, statistics_.used_bytes);
  return &*block;
}

PoolBlock* BlockPool::grow(std::size_t bytes, std::exception_ptr& shortage) {
  Blocks added(1);
  PoolBlock& block = added.front();
  block.pool = this;
  block.position = added.begin();
  block.bytes = bytes;
  std::unique_lock lock{mutex_};
  if (statistics_.held_bytes + bytes > settings_.max_bytes) return nullptr;
  ++by_size_[bytes].blocks;
  statistics_.held_bytes += bytes;
  const auto undo = [&] {
    statistics_.held_bytes -= bytes;
    if (--by_size_.at(bytes).blocks == 0) by_size_.erase(bytes);
  };

  // Allocating may wait for the device, and other threads must not wait with it.
  lock.unlock();
  try {
    shortage = shortage_of([&] { allocate_memory(block); });
  } catch (...) {
    lock.lock();
    undo();
    throw;
  }
  lock.lock();
  if (shortage) {
    undo();
    return nullptr;
  }
  ++statistics_.driver_allocations;
  statistics_.peak_held_bytes = std::max(statistics_.peak_held_bytes, statistics_.held_bytes);
  return hand_out(added, added.begin());
}

void BlockPool::allocate_memory(PoolBlock& block) const {
  if (gpu_ == nullptr) {
    block.data = allocate_pageable(block.bytes);
  } else {
    gpu_->context.call(&BackendTable::allocate, memory_ == Memory::pinned, block.bytes,
                       &block.data);
  }
  try {
    block.native = block.data;
    if (memory_ == Memory::device && gpu_->context.module().table->native_of != nullptr)
      gpu_->context.call(&BackendTable::native_of, block.data, &block.native);
    register_block(block);
  } catch (...) {
    free_memory(block);
    throw;
  }
}

void BlockPool::free_memory(const PoolBlock& block) const noexcept {
  unregister_block(block);
  if (gpu_ == nullptr) return std::free(block.data);
  // Freeing fails only if the context is gone, and then the memory is gone too.
  gpu_->context.attempt(&BackendTable::release, memory_ == Memory::pinned, block.data);
}

void BlockPool::mark_lent(PoolBlock& block) const {
  if (gpu_ != nullptr) block.loan = Loan::needs_device_event;
}

void BlockPool::detach(PoolBlock& block) const {
  const BlockUser now = block.user.now();
  block.uses.add(now);
  // If a capture has begun, or the per-thread stream is now another thread's, then the work that
  // was queued before is out of this call's reach.
  const StreamInfo& before = block.user.info;
  if (!before.capturing && (now.info.capturing || now.info.id != before.id)) mark_lent(block);
  block.user = {};
}

void BlockPool::give_back(PoolBlock& block) noexcept {
  for (int tries = 0; tries < 2; ++tries) {
    try {
      if (block.user.gpu != nullptr && block.user.gpu->context.is_lost()) block.user = {};
      detach(block);
    } catch (...) {
      continue;
    }
    const std::scoped_lock lock{mutex_};
    statistics_.used_bytes -= block.bytes;
    Blocks& target = block.loan != Loan::none ? lent_ : by_size_.find(block.bytes)->second.cached;
    target.splice(target.end(), in_buffers_, block.position);
    return;
  }
  // Nothing can tell when the stream is done with the block, so it stays in use for good.
  block.user = {};
}

bool BlockPool::reuses_lent_blocks() const {
  return settings_.reuses_lent_blocks &&
         gpu_->context.module().table->record_context_event != nullptr;
}

bool BlockPool::has_enough_lent_blocks() const {
  const std::scoped_lock lock{mutex_};
  if (lent_.empty()) return false;
  std::size_t bytes = 0;
  for (const PoolBlock& block : lent_) bytes += block.bytes;
  return !reuses_lent_blocks() || lent_.size() >= lent_blocks_per_event ||
         bytes >= std::min(lent_bytes_per_event, settings_.max_cached_bytes);
}

void BlockPool::record_device_events(const BlockUser& user) {
  if (user.info.capturing) return;
  std::unique_lock lock{mutex_};
  if (lent_.empty()) return;
  const bool can_record = reuses_lent_blocks();
  // Recording may wait for a full queue, so the blocks leave the pool's lists for that time.
  Blocks blocks;
  blocks.swap(lent_);
  lock.unlock();
  std::shared_ptr<WholeDeviceEvent> end;
  for (PoolBlock& block : blocks) {
    if (block.loan != Loan::needs_device_event) continue;
    block.loan = Loan::needs_driver_release;
    try {
      if (!can_record) continue;
      if (!end) end = std::make_shared<WholeDeviceEvent>(gpu_->context);
      block.uses.add_whole_device(*gpu_, end);
      block.loan = Loan::none;
    } catch (...) {  // NOLINT(bugprone-empty-catch): the block goes back to the driver instead
    }
  }
  lock.lock();
  while (!blocks.empty()) {
    const PoolBlock& block = blocks.front();
    Blocks& target = block.loan != Loan::none ? lent_ : by_size_.at(block.bytes).cached;
    target.splice(target.end(), blocks, blocks.begin());
  }
}

bool BlockPool::is_backlogged(std::size_t bytes) {
  const std::scoped_lock lock{mutex_};
  if (!settings_.may_wait ||
      statistics_.held_bytes - statistics_.used_bytes <= settings_.max_cached_bytes) {
    return false;
  }
  std::size_t busy = 0;
  const auto last = by_size_.upper_bound(largest_fit(bytes));
  for (auto size = by_size_.lower_bound(bytes); size != last; ++size) {
    for (PoolBlock& block : size->second.cached) {
      if (block.uses.will_pass() && ++busy == backlog_blocks) return true;
    }
  }
  return false;
}

bool BlockPool::has_blocks_to_wait_for() {
  const std::scoped_lock lock{mutex_};
  const auto has_any = [](Blocks& blocks) {
    return std::ranges::any_of(blocks, [](PoolBlock& block) { return block.uses.will_pass(); });
  };
  return has_any(lent_) ||
         std::ranges::any_of(by_size_, [&](auto& size) { return has_any(size.second.cached); });
}

std::size_t BlockPool::trim(std::size_t limit) {
  Blocks idle;
  std::size_t freed = 0;
  const auto take_idle = [&](Blocks& blocks, std::size_t down_to) {
    for (auto next = blocks.begin();
         next != blocks.end() && statistics_.held_bytes - statistics_.used_bytes > down_to;) {
      const auto block = next++;
      if (!block->uses.allow({}, Polling::on)) continue;
      statistics_.held_bytes -= block->bytes;
      freed += block->bytes;
      --by_size_.at(block->bytes).blocks;
      idle.splice(idle.end(), blocks, block);
    }
  };
  const auto free_all = [&] {
    for (const PoolBlock& block : idle) free_memory(block);
  };
  try {
    const std::scoped_lock lock{mutex_};
    // The driver protects a lent block from unknown work, as it does the memory of any buffer.
    const bool has_unusable = std::ranges::any_of(
        lent_, [](const PoolBlock& block) { return block.loan == Loan::needs_driver_release; });
    take_idle(lent_, has_unusable ? 0 : limit);
    std::for_each(by_size_.rbegin(), by_size_.rend(),
                  [&](auto& size) { take_idle(size.second.cached, limit); });
    std::erase_if(by_size_, [](const auto& size) { return size.second.blocks == 0; });
  } catch (...) {
    free_all();
    throw;
  }
  free_all();
  return freed;
}

std::size_t BlockPool::release() {
  const std::size_t freed = trim(0);
  const std::scoped_lock lock{mutex_};
  statistics_.peak_held_bytes = statistics_.held_bytes;
  statistics_.peak_used_bytes = statistics_.used_bytes;
  return freed;
}

void BlockPool::configure(const PoolSettings& settings) {
  const std::scoped_lock lock{mutex_};
  settings_ = settings;
}

PoolSettings BlockPool::settings() const {
  const std::scoped_lock lock{mutex_};
  return settings_;
}

PoolStatistics BlockPool::statistics() const {
  const std::scoped_lock lock{mutex_};
  return statistics_;
}

}  // namespace ndcopy::detail
