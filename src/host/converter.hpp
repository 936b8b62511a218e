// Converts and combines elements on the host.
#pragma once

#include "host/cache.hpp"
#include "host/number_loops.hpp"
#include "layout/layout.hpp"
#include "support/float_mode.hpp"

namespace ndcopy::detail {

/// Applies an `ElementOp` that is not a move to dense elements.
class Converter {
 public:
  /// The size of a block of elements of either type. Blocks stay within the first-level cache.
  static constexpr int64_t block_bytes = 1024;

  Converter(const ElementOp& op, const Layout& layout);

  [[nodiscard]] int64_t block_elements() const { return block_elements_; }
  /// A shorter row is left to scalar code, or spends too much on the calls of several passes. Such
  /// rows are better gathered and converted as one.
  [[nodiscard]] int64_t min_row_elements() const { return min_row_elements_; }
  [[nodiscard]] bool reads_dst() const { return combination_.reads_dst; }
  /// Converts any number of elements. `dst` may equal `src` if the two types have one size. The
  /// caller must hold a `DefaultFloatMode`.
  void operator()(std::byte* dst, const std::byte* src, int64_t count) const {
    if (only_pass_ != nullptr) return only_pass_(dst, src, count);
    convert_in_steps(dst, src, count);
  }

 private:
  /// Runs simple passes over a block, one after another.
  class Chain {
   public:
    void add(bool wanted, RowFunction pass) {
      if (wanted && pass != nullptr) passes_[count_++] = pass;
    }
    [[nodiscard]] int size() const { return count_; }
    [[nodiscard]] RowFunction front() const { return passes_[0]; }
    /// Returns the address of the result, which is `src` if the chain has no pass.
    const std::byte* operator()(std::byte* dst, const std::byte* src, int64_t count) const;

   private:
    std::array<RowFunction, 7> passes_;
    int count_ = 0;
  };

  void convert_in_steps(std::byte* dst, const std::byte* src, int64_t count) const;
  void convert_block(std::byte* dst, const std::byte* src, int64_t count) const;

  Combination combination_;
  CombiningFunction combine_ = nullptr;
  Chain read_src_;  // The two reading chains convert to the type in which the sides are combined.
  Chain read_dst_;
  Chain write_;
  RowFunction only_pass_ = nullptr;  // This is set if one pass of `write_` is all there is to do.
  int64_t dst_size_;
  int64_t src_size_;
  int64_t block_elements_;
  int64_t min_row_elements_ = 128;
  bool is_one_pass_;  // One pass needs no buffer, and so no blocks.
};

}  // namespace ndcopy::detail
