#pragma once

#include <cfenv>

#include "backends/host/simd.hpp"
#include "layout/layout.hpp"

namespace ndcopy::detail {

/// Applies an `ElementOp` that is not a move to dense elements.
class Converter {
 public:
  /// Bytes that hold a block of elements of either type, within the first-level cache.
  static constexpr int64_t block_bytes = 1024;

  Converter(const ElementOp& op, const Layout& layout);

  [[nodiscard]] int64_t block_elements() const { return block_elements_; }
  /// Takes at most `block_elements()`. `dst` may equal `src`. Needs `DefaultFloatMode`.
  void operator()(std::byte* dst, const std::byte* src, int64_t count) const;

 private:
  std::array<RowFunction, 6> passes_{};
  int count_ = 0;
  int64_t block_elements_;
};

/// Rounds to nearest, keeps subnormals and masks traps on this thread while it lives.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode();

 private:
#if defined(__x86_64__)
  unsigned saved_;
#else
  std::fenv_t saved_;
#endif
};

}  // namespace ndcopy::detail
