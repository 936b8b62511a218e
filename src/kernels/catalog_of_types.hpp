// Maps a `KernelId` to the code of the kernels that have a branch for each element type. They take
// long to compile, so a back end may do without them; see `ContextInfo::has_kernels_for_all_types`.
#pragma once

#include "kernels/converting_rows.hpp"
#include "kernels/elements.hpp"
#include "kernels/indexed_sums.hpp"
#include "kernels/scaled.hpp"
#include "kernels/tiles.hpp"

namespace ndcopy::detail {

/// Calls `visitor(Tag<Kernel>{})` if `id` names a kernel of `ByWidth<..., Combines>`. It searches
/// the pairs of sizes from the given one on.
template <bool Combines, int DstBytes = 1, int SrcBytes = 1, class Visitor>
void visit_kernel_by_width(KernelId id, Visitor visitor) {
  constexpr int widest = number_widths.back();
  if (id.dst_bytes != DstBytes) {
    if constexpr (DstBytes < widest && SrcBytes == 1) {
      visit_kernel_by_width<Combines, 2 * DstBytes>(id, visitor);
    }
  } else if (id.src_bytes != SrcBytes) {
    // The widest source is complex, and converts only to a complex type, which has 8 bytes or more.
    if constexpr (SrcBytes < (DstBytes >= 8 ? widest : widest / 2)) {
      visit_kernel_by_width<Combines, DstBytes, 2 * SrcBytes>(id, visitor);
    }
  } else if (is_by_width(id.op) && combines(id.op) == Combines) {
    using Op = ByWidth<DstBytes, SrcBytes, Combines>;
    if (id.family == Family::tiles) visitor(Tag<TileKernel<Op>>{});
    if (id.family == Family::vectors) visitor(Tag<ElementKernel<Op, vector_lanes<Op>>>{});
    if constexpr (vector_lanes<Op> > 1) {
      if (id.family == Family::converting_rows) visitor(Tag<ConvertingRowKernel<Op>>{});
    }
  }
}

/// These three call `visitor(Tag<Kernel>{})` if `id` names a kernel of theirs. They are apart so
/// that several compilers can share the work.
template <class Visitor>
void visit_converting_kernel(KernelId id, Visitor visitor) {
  visit_kernel_by_width<false>(id, visitor);
}

template <class Visitor>
void visit_combining_kernel(KernelId id, Visitor visitor) {
  if (id.family == Family::indexed_sums) return visitor(Tag<IndexedSumKernel<true>>{});
  if (id.family == Family::indexed_updates) return visitor(Tag<IndexedSumKernel<false>>{});
  visit_kernel_by_width<true>(id, visitor);
}

/// `Number` counts the candidates: each count of packs, for each pair of sizes of 1, 2 or 4 bytes.
template <std::size_t Number = 0, class Visitor>
void visit_scaling_kernel(KernelId id, Visitor visitor) {
  constexpr int dst_bytes = 1 << Number % 3;
  constexpr int src_bytes = 1 << Number / 3 % 3;
  constexpr int packs = scaled_pack_counts[Number / 9];
  if (id.family != Family::scaled_packs || id.op != OpId::combine_by_width) return;
  if constexpr (packs <= lanes_per_pack(dst_bytes, src_bytes)) {
    if (id.dst_bytes == dst_bytes && id.src_bytes == src_bytes && id.packs == packs) {
      return visitor(Tag<ScaledPackKernel<dst_bytes, src_bytes, packs>>{});
    }
  }
  if constexpr (Number + 1 < 9 * scaled_pack_counts.size()) {
    visit_scaling_kernel<Number + 1>(id, visitor);
  }
}

}  // namespace ndcopy::detail
