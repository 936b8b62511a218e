// Lets threads take views of a field's blocks on the host without the field's lock.
//
// Each block has a flag, in which the holder of the lock allows views that read, or also those that
// write. The first view that writes a block notes that in the flag. Every other call on the field
// first withdraws the permission for its blocks, and moves those notes into the `Freshness`.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "field/blocks.hpp"

namespace ndcopy::detail {

class ViewFlags {
 public:
  /// Returns whether a view of the block is allowed, and notes one that writes. It needs no lock.
  [[nodiscard]] bool admit(std::int64_t block, bool writes) noexcept {
    Flag* const flags = published_.load(std::memory_order_acquire);
    if (flags == nullptr) return false;
    std::uint8_t seen = flags[block].load(std::memory_order_acquire);
    if (!writes) return (seen & may_read) != 0;
    while ((seen & may_write) != 0) {
      if ((seen & was_written) != 0) return true;
      if (flags[block].compare_exchange_weak(seen, seen | was_written)) return true;
    }
    return false;
  }

  // The following functions need the caller to hold the field's lock.

  /// Makes the flags, unless they exist. A field that is never viewed pays nothing for them.
  void allocate(std::int64_t blocks) {
    if (!flags_.empty()) return;
    flags_ = std::vector<Flag>(blocks);
    published_.store(flags_.data(), std::memory_order_release);
  }

  void allow(BlockRange blocks, bool writes) noexcept {
    if (blocks.empty()) return;
    const std::uint8_t bit = writes ? may_write : may_read;
    for (std::int64_t block = blocks.start; block < blocks.stop; ++block) {
      const std::uint8_t seen = flags_[block].load(std::memory_order_relaxed);
      // Views change only a flag that allows writing, so any other needs no atomic update.
      if ((seen & may_write) == 0) {
        flags_[block].store(seen | bit, std::memory_order_release);
      } else if ((seen & bit) == 0) {
        flags_[block].fetch_or(bit);
      }
    }
    in_use_ = in_use_.empty() ? blocks : in_use_.joined(blocks);
  }

  /// Allows no more views of these blocks, but keeps the notes of those that have written.
  void forbid(BlockRange blocks) noexcept {
    blocks = blocks.shared_with(in_use_);
    for (std::int64_t block = blocks.start; block < blocks.stop; ++block) {
      if (flags_[block].load(std::memory_order_relaxed) != 0) flags_[block].fetch_and(was_written);
    }
  }

  /// Forbids views of these blocks, and calls `note` for each range that views have written. If
  /// `note` throws, the next call reports that range again.
  void withdraw(BlockRange blocks, const auto& note) {
    blocks = blocks.shared_with(in_use_);
    if (blocks.empty()) return;
    forbid(blocks);
    for (std::int64_t start = blocks.start; start < blocks.stop; ++start) {
      std::int64_t stop = start;
      while (stop < blocks.stop && flags_[stop].load(std::memory_order_relaxed) != 0) ++stop;
      if (stop > start) note(BlockRange{start, stop});
      while (start < stop) flags_[start++].store(0, std::memory_order_relaxed);
    }
    if (blocks.covers(in_use_)) in_use_ = {};
  }

 private:
  using Flag = std::atomic<std::uint8_t>;
  static constexpr std::uint8_t may_read = 1;
  static constexpr std::uint8_t may_write = 2;
  static constexpr std::uint8_t was_written = 4;

  std::atomic<Flag*> published_{nullptr};
  std::vector<Flag> flags_;
  BlockRange in_use_;  // All flags outside this range are 0.
};

}  // namespace ndcopy::detail
