// Common operations are one vectorised pass. Any other is a chain of simple passes over a block.
#include "backends/host/converter.hpp"

#include <algorithm>
#include <cstring>

#include "plan/tuned_op.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace ndcopy::detail {
namespace {

template <class To, class From, To (*Function)(From)>
void pass(std::byte* dst, const std::byte* src, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, src + i * sizeof(value), sizeof(value));
    const To result = Function(value);
    std::memcpy(dst + i * sizeof(result), &result, sizeof(result));
  }
}

struct UnaryPasses {
  RowFunction swap;
  RowFunction negate;
  RowFunction conjugate;
};

UnaryPasses unary_passes(Kind kind) {
  UnaryPasses passes{};
  visit_kind(kind, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    passes = {pass<T, T, swap_bytes<T>>, pass<T, T, negate<T>>, pass<T, T, conjugate<T>>};
  });
  return passes;
}

RowFunction conversion_pass(Kind dst, Kind src) {
  RowFunction result = nullptr;
  visit_kind(dst, [&](auto to) {
    using To = typename decltype(to)::Type;
    visit_kind(src, [&](auto from) {
      using From = typename decltype(from)::Type;
      if constexpr (is_complex<To> || !is_complex<From>) result = pass<To, From, convert<To, From>>;
    });
  });
  return result;
}

}  // namespace

Converter::Converter(const ElementOp& op, const Layout& layout)
    : block_elements_(block_bytes / std::max(layout.dst_size, layout.src_size)) {
  if (const OpId id = tuned_op(op, layout.src_size); id != OpId::generic) {
    passes_[count_++] = simd_loops().tuned[static_cast<size_t>(id)];
    return;
  }
  const UnaryPasses before = unary_passes(op.src);
  const UnaryPasses after = unary_passes(op.dst);
  if (op.swap_src) passes_[count_++] = before.swap;
  if (op.negate_src) passes_[count_++] = before.negate;
  if (op.dst != op.src) passes_[count_++] = conversion_pass(op.dst, op.src);
  if (op.conjugate) passes_[count_++] = after.conjugate;
  if (op.negate_dst) passes_[count_++] = after.negate;
  if (op.swap_dst) passes_[count_++] = after.swap;
}

void Converter::operator()(std::byte* dst, const std::byte* src, int64_t count) const {
  alignas(cache_line) std::byte between[2][block_bytes];
  for (int i = 0; i < count_; ++i) {
    std::byte* const out = i + 1 == count_ ? dst : between[i % 2];
    passes_[i](out, src, count);
    src = out;
  }
}

#if defined(__x86_64__)

// The whole environment takes hundreds of cycles to save, and only this register matters.
DefaultFloatMode::DefaultFloatMode() : saved_(_mm_getcsr()) { _mm_setcsr(_MM_MASK_MASK); }
DefaultFloatMode::~DefaultFloatMode() { _mm_setcsr(saved_); }

#else

DefaultFloatMode::DefaultFloatMode() {
  std::fegetenv(&saved_);
  std::fesetenv(FE_DFL_ENV);
}
DefaultFloatMode::~DefaultFloatMode() { std::fesetenv(&saved_); }

#endif

}  // namespace ndcopy::detail
