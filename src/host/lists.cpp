#include "host/lists.hpp"

#include <algorithm>
#include <optional>

#include "host/host_copy.hpp"
#include "host/pieces.hpp"
#include "host/scattered_rows.hpp"
#include "kernels/ops.hpp"
#include "plan/gpu/tuned_op.hpp"

namespace ndcopy::detail {
namespace {

/// A shorter run has too few whole cache lines to gain from streaming.
constexpr int64_t min_streamed_bytes = 1024;
/// Of the next run; the hardware takes over from there.
constexpr int64_t prefetched_bytes = 1024;
/// How many positions ahead rows are prefetched.
constexpr int64_t lead_positions = 8;
/// A smaller batch may be in the second-level cache, where prefetching costs up to a third more.
constexpr int64_t min_cold_job_bytes = 512 * kib;
/// A loop over fewer positions is mostly overhead, so the axis around them becomes the inner loop.
constexpr int64_t min_inner_positions = 16;
/// That loop covers this many indices at a time, whose lines stay cached for the next position.
constexpr int64_t max_rows_per_block = 64;
/// With more positions, such blocks still save most lookups if they have this many rows and stay in
/// the first-level cache.
constexpr int64_t min_rows_per_block = 8;
constexpr int64_t max_block_bytes = 24 * kib;
/// A row is shared out only if each thread gets this much of it.
constexpr int64_t min_row_share_bytes = 4 * kib;

void prefetch_start(uintptr_t address, int64_t bytes) {
  prefetch_near(address, std::min(bytes, prefetched_bytes));
}

/// Destination indices [begin, end).
struct Owned {
  int64_t begin;
  int64_t end;

  [[nodiscard]] bool holds(int64_t index) const {
    return static_cast<uint64_t>(index) - begin < static_cast<uint64_t>(end - begin);
  }
};

/// An equal part of the range between the least and the greatest index that fits.
Owned owned_by(const Indexed& copy, const int64_t* indices, int part, int parts) {
  const auto [least, greatest] =
      std::ranges::minmax(std::span{indices + copy.first, static_cast<size_t>(copy.along.extent)});
  const int64_t begin = std::clamp<int64_t>(least, 0, copy.dst.limit);
  const Int128 length = std::clamp(greatest, begin - 1, copy.dst.limit - 1) + 1 - begin;
  return {begin + static_cast<int64_t>(length * part / parts),
          begin + static_cast<int64_t>(length * (part + 1) / parts)};
}

/// Calls `row(dst, src)` for the runs of each position whose indices fit.
template <class Row>
void walk_positions(const Indexed& copy, const Ordered& ordered, HostIndices indices, Owned owned,
                    std::byte* dst, const std::byte* src, Row row) {
  const Layout& layout = ordered.layout;
  const std::size_t first_inner = ordered.along > 0 && layout.has_rows() ? 1 : 0;
  const auto inner = layout.axes().first(ordered.along).subspan(first_inner);
  const int64_t src_bytes = (first_inner == 1 ? layout.row_length() : 1) * layout.src_size;
  const Axis along = copy.along;
  const Lookup to = copy.dst;
  const Lookup from = copy.src;
  const int64_t* const dst_indices = to.checked ? indices.dst + copy.first : nullptr;
  const int64_t* const src_indices = from.checked ? indices.src + copy.first : nullptr;
  for_each_offset(layout.axes().subspan(ordered.along + 1), layout.dst_offset, layout.src_offset,
                  [&](int64_t dst_offset, int64_t src_offset) {
                    for (int64_t i = 0; i < along.extent; ++i) {
                      const int64_t j = to.checked ? dst_indices[i] : 0;
                      const int64_t k = from.checked ? src_indices[i] : 0;
                      if (!owned.holds(j) || k < 0 || k >= from.limit) continue;
                      if (from.steers && i + lead_positions < along.extent) {
                        prefetch_start(address_of(src + src_offset) +
                                           static_cast<uint64_t>(src_indices[i + lead_positions]) *
                                               static_cast<uint64_t>(from.stride),
                                       src_bytes);
                      }
                      std::byte* const target = dst + (dst_offset + i * along.dst + j * to.stride);
                      const std::byte* const source =
                          src + (src_offset + i * along.src + k * from.stride);
                      if (inner.empty()) {
                        row(target, source);
                      } else {
                        for_each_offset(inner, 0, 0,
                                        [&](int64_t a, int64_t b) { row(target + a, source + b); });
                      }
                    }
                  });
}

/// Calls `piece(dst, src)` for each position whose indices fit. The indices of each side are a
/// template argument, to keep the loop short. All it needs comes by value, as the compiler would
/// otherwise load it again after each store.
template <bool HasDstIndices, bool HasSrcIndices, class Piece>
[[gnu::noinline]] void walk_one_row(HostIndices indices, Axis along, Axis by_index, Owned owned,
                                    Owned readable, std::byte* dst, const std::byte* src,
                                    Piece piece) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < along.extent; ++i) {
    const int64_t j = HasDstIndices ? indices.dst[i] : 0;
    const int64_t k = HasSrcIndices ? indices.src[i] : 0;
    if (HasDstIndices && !owned.holds(j)) continue;
    if (HasSrcIndices && !readable.holds(k)) continue;
    piece(dst + (i * along.dst + j * by_index.dst), src + (i * along.src + k * by_index.src));
  }
}

/// Does as `walk_positions`, for a copy whose fastest axis is the indexed one and whose rows are
/// therefore single pieces.
template <bool HasDstIndices, bool HasSrcIndices, class Piece>
void walk_fastest_positions(const Indexed& copy, const Ordered& ordered, HostIndices indices,
                            Owned owned, std::byte* dst, const std::byte* src, Piece piece) {
  const Layout& layout = ordered.layout;
  const HostIndices own{HasDstIndices ? indices.dst + copy.first : nullptr,
                        HasSrcIndices ? indices.src + copy.first : nullptr};
  for_each_offset(layout.axes().subspan(ordered.along + 1), layout.dst_offset, layout.src_offset,
                  [&](int64_t dst_offset, int64_t src_offset) {
                    walk_one_row<HasDstIndices, HasSrcIndices>(
                        own, copy.along, {1, copy.dst.stride, copy.src.stride}, owned,
                        {0, copy.src.limit}, dst + dst_offset, src + src_offset, piece);
                  });
}

/// Does as `walk_fastest_positions`, but looks each index up once for a block of the next axis.
template <class Piece>
void walk_blocks_of_rows(const Indexed& copy, const Ordered& ordered, int64_t rows_per_block,
                         HostIndices indices, Owned owned, std::byte* dst, const std::byte* src,
                         Piece piece) {
  const Layout& layout = ordered.layout;
  const Axis around = layout.axis[ordered.along + 1];
  const auto walk_block = [&](int64_t dst_offset, int64_t src_offset, int64_t rows) {
    for (int64_t i = 0; i < copy.along.extent; ++i) {
      const int64_t j = copy.dst.checked ? indices.dst[copy.first + i] : 0;
      const int64_t k = copy.src.checked ? indices.src[copy.first + i] : 0;
      if (!owned.holds(j) || !Owned{0, copy.src.limit}.holds(k)) continue;
      int64_t to = dst_offset + i * copy.along.dst + j * copy.dst.stride;
      int64_t from = src_offset + i * copy.along.src + k * copy.src.stride;
#pragma GCC unroll 4
      for (int64_t left = rows; left > 0; --left, to += around.dst, from += around.src) {
        piece(dst + to, src + from);
      }
    }
  };
  for_each_offset(layout.axes().subspan(ordered.along + 2), layout.dst_offset, layout.src_offset,
                  [&](int64_t to, int64_t from) {
                    for (int64_t row = 0; row < around.extent; row += rows_per_block) {
                      walk_block(to + row * around.dst, from + row * around.src,
                                 std::min(rows_per_block, around.extent - row));
                    }
                  });
}

/// Calls `piece(dst, src)` for each position of a copy that has no axis within its pieces.
template <class Piece>
void walk_single_pieces(const Indexed& copy, const Ordered& ordered, HostIndices indices,
                        Owned owned, std::byte* dst, const std::byte* src, Piece piece) {
  const auto outer = ordered.layout.axes().subspan(ordered.along + 1);
  const Axis around = outer.empty() ? Axis{1, 1, 1} : outer[0];
  const int64_t cached_rows =
      std::min({max_block_bytes / std::max<int64_t>(around.dst + std::abs(around.src), 1),
                around.extent, max_rows_per_block});
  if (copy.along.extent < min_inner_positions && around.extent > copy.along.extent) {
    walk_blocks_of_rows(copy, ordered, max_rows_per_block, indices, owned, dst, src, piece);
  } else if (cached_rows >= min_rows_per_block) {
    walk_blocks_of_rows(copy, ordered, cached_rows, indices, owned, dst, src, piece);
  } else if (!copy.dst.checked) {
    walk_fastest_positions<false, true>(copy, ordered, indices, owned, dst, src, piece);
  } else if (!copy.src.checked) {
    walk_fastest_positions<true, false>(copy, ordered, indices, owned, dst, src, piece);
  } else {
    walk_fastest_positions<true, true>(copy, ordered, indices, owned, dst, src, piece);
  }
}

/// Combines single numbers of one type in a plain loop, as a vector loop would get one at a time.
void combine_single_numbers(const Indexed& copy, const Ordered& ordered, HostIndices indices,
                            Owned owned, std::byte* dst, const std::byte* src) {
  visit_kind(copy.row.op.dst, [&](auto tag) {
    using T = typename decltype(tag)::Type;
    const auto combine = [how = copy.row.op.combination](std::byte* to, const std::byte* from) {
      T value;
      T old{};
      std::memcpy(&value, from, sizeof(T));
      if (how.reads_dst) std::memcpy(&old, to, sizeof(T));
      const T result = Combine<T>::apply(how, value, old);
      std::memcpy(to, &result, sizeof(T));
    };
    walk_single_pieces(copy, ordered, indices, owned, dst, src, combine);
  });
}

/// Whether the indices choose no address and skip no position, which leaves a plain copy. The
/// host's half of a gather from a device is such a copy.
bool is_plain_copy(const Indexed& copy, HostIndices indices) {
  const auto skips_none = [&](const Lookup& lookup, const int64_t* values) {
    if (!lookup.checked) return true;
    return std::ranges::all_of(
        std::span{values + copy.first, static_cast<size_t>(copy.along.extent)},
        [&](int64_t index) { return Owned{0, lookup.limit}.holds(index); });
  };
  return !copy.dst.steers && !copy.src.steers && skips_none(copy.dst, indices.dst) &&
         skips_none(copy.src, indices.src);
}

void run_owned(const Indexed& copy, HostIndices indices, Owned owned, std::byte* dst,
               const std::byte* src) {
  const Ordered ordered = in_order_of(copy, Side::dst);
  if (is_plain_copy(copy, indices)) {
    Layout layout = ordered.layout;
    simplify(layout);
    if (layout.row_length() > copy.row.layout.row_length()) {
      const HostPlan plan = plan_host(layout, copy.row.op, {}, {.wanted = Route::rows});
      return run_on_host(layout, copy.row.op, plan, dst, src);
    }
  }
  const int64_t length = ordered.along > 0 ? ordered.layout.row_length() : 1;
  const ElementOp& op = copy.row.op;
  if (op.is_move()) {
    const bool is_one_piece = ordered.along == (ordered.along > 0 && ordered.layout.has_rows());
    return with_piece_mover(length, [&](auto move) {
      is_one_piece&& length <= cache_line
          ? walk_single_pieces(copy, ordered, indices, owned, dst, src, move)
          : walk_positions(copy, ordered, indices, owned, dst, src, move);
    });
  }
  const DefaultFloatMode mode;
  if (ordered.along == 0 && op.combines() && op.dst == op.src && is_plain(op)) {
    return combine_single_numbers(copy, ordered, indices, owned, dst, src);
  }
  const Converter converter{copy.row.op, copy.row.layout};
  walk_positions(copy, ordered, indices, owned, dst, src,
                 [&](std::byte* to, const std::byte* from) { converter(to, from, length); });
}

}  // namespace

void run_entries(const Shapes& shapes, std::span<const HostPlan> plans,
                 std::span<const Entry> entries, uintptr_t dst_shift, uintptr_t src_shift,
                 int64_t job_bytes) {
  const SimdLoops& simd = simd_loops();
  Problem problem;
  bool streamed = false;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    const Layout& layout = problem.layout;
    if (i == 0 || entry.shape != entries[i - 1].shape) problem = shapes[entry.shape];
    const HostPlan& plan = plans[entry.host_plan];
    auto* const dst = reinterpret_cast<std::byte*>(entry.dst + dst_shift);
    const auto* const src = reinterpret_cast<const std::byte*>(entry.src + src_shift);
    if (job_bytes >= min_cold_job_bytes && problem.op.is_move() && !plan.streaming &&
        plan.choice.route != Route::tiles && has_scattered_rows(layout)) {
      move_scattered_rows(layout, dst, src);
      continue;
    }
    if (!is_one_run(layout, problem.op)) {
      run_on_host(layout, problem.op, plan, dst, src);
      continue;
    }
    const int64_t bytes = layout.row_length();
    if (i + 1 < entries.size()) prefetch_start(entries[i + 1].src + src_shift, bytes);
    if (plan.streaming && bytes >= min_streamed_bytes) {
      simd.stream(dst, src, bytes);
      streamed = true;
    } else {
      std::memcpy(dst, src, static_cast<std::size_t>(bytes));
    }
  }
  if (streamed) simd.finish_streaming();
}

void run_indexed(const Indexed& copy, HostIndices indices, std::byte* dst, const std::byte* src,
                 int part, int parts) {
  const Owned all{0, copy.dst.limit};
  if (parts == 1) return run_owned(copy, indices, all, dst, src);
  const auto for_each_own = [&](const auto& chunks, const auto& run) {
    for (int64_t i = chunks.size() * part / parts; i < chunks.size() * (part + 1) / parts; ++i)
      run(chunks[i]);
  };
  if (!copy.dst.steers) {
    return for_each_own(IndexedChunks{copy, Side::dst, ceil_div(copy.count(), parts)},
                        [&](const Indexed& chunk) { run_owned(chunk, indices, all, dst, src); });
  }
  const Layout& row = copy.row.layout;
  if (row.count() * row.dst_size < min_row_share_bytes * parts) {
    return run_owned(copy, indices, owned_by(copy, indices.dst, part, parts), dst, src);
  }
  Indexed narrower = copy;
  for_each_own(Chunks{row, ceil_div(row.count(), parts)}, [&](const Layout& chunk) {
    narrower.row.layout = chunk;
    run_owned(narrower, indices, all, dst, src);
  });
}

}  // namespace ndcopy::detail
