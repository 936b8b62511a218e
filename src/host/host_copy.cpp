#include "host/host_copy.hpp"

#include <algorithm>

#include "host/elements.hpp"
#include "host/walk.hpp"
#include "layout/chunks.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {

HostCopy::HostCopy(const Layout& layout, const ElementOp& op, const HostPlan& plan, std::byte* dst,
                   const std::byte* src)
    : layout_(layout), plan_(plan), dst_(dst), src_(src) {
  if (!op.is_move()) converter_.emplace(op, layout);
  if (!plan.tiling) return;
  const Converter* const converter = converter_ ? &*converter_ : nullptr;
  if (const auto* const banded = std::get_if<BandedMatrix>(plan.tiling.get())) {
    bands_.emplace(*banded, converter, plan, address_of(dst));
  } else {
    tiles_.emplace(layout, std::get<TileShape>(*plan.tiling), converter, plan);
  }
}

void HostCopy::run(int part, int parts) const {
  if (!converter_) return run_share(part, parts);
  const DefaultFloatMode mode;
  run_share(part, parts);
}

void HostCopy::run_share(int part, int parts) const {
  const auto bound = [&](int64_t count, int index) { return count * index / parts; };
  const auto run_some = [&](const auto& work) {
    const int64_t begin = bound(work.size(), part);
    const int64_t end = bound(work.size(), part + 1);
    if (begin == end) return;
    work.run(begin, end, dst_, src_);
    // Tiles go through a dense side nearly in order, and a line that is missed does no harm.
    demote(layout_, begin, end, work.size());
  };
  if (bands_) return run_some(*bands_);
  if (tiles_) return run_some(*tiles_);
  if (parts == 1) return walk(layout_);
  const Chunks chunks{layout_, ceil_div(layout_.count(), parts)};
  for (int64_t i = bound(chunks.size(), part); i < bound(chunks.size(), part + 1); ++i) {
    walk(chunks[i]);
  }
}

void HostCopy::walk(const Layout& piece) const {
  const Converter* const converter = converter_ ? &*converter_ : nullptr;
  if (plan_.choice.route == Route::elements && converter != nullptr) {
    walk_elements(piece, converter, dst_, src_);
  } else {
    walk_rows(piece, converter, plan_.streaming, dst_, src_);
  }
  demote(piece, 0, 1, 1);
}

void HostCopy::demote(const Layout& piece, int64_t begin, int64_t end, int64_t shares) const {
  if (!plan_.demoted) return;
  const Interval span = piece.span(*plan_.demoted);
  const uintptr_t first = address_of(plan_.demoted == Side::dst ? dst_ : src_) + span.begin;
  const int64_t bytes = span.end - span.begin;
  demote_lines(first + bytes * begin / shares, first + bytes * end / shares);
}

namespace {

[[gnu::noinline]] void run_prepared(const Layout& layout, const ElementOp& op, const HostPlan& plan,
                                    std::byte* dst, const std::byte* src) {
  const HostCopy copy{layout, op, plan, dst, src};
  if (plan.threads == 1) return copy.run(0, 1);
  const int threads = threads_that_pay_now(
      plan.threads, layout.count() * std::max(layout.dst_size, layout.src_size));
  const int parts = threads == 1 ? 1 : threads * parts_per_thread;
  parallel_for(parts, threads, [&](int part) { copy.run(part, parts); });
}

}  // namespace

void run_on_host(const Layout& layout, const ElementOp& op, const HostPlan& plan, std::byte* dst,
                 const std::byte* src) {
  if (plan.threads > 1 || plan.streaming || !op.is_move() || plan.tiling) {
    return run_prepared(layout, op, plan, dst, src);
  }
  // A small move needs nothing prepared.
  plan.is_shift ? shift_rows(layout, dst, src) : move_pieces(layout, dst, src);
}

}  // namespace ndcopy::detail
