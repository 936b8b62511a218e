// Maps a `KernelId` to the kernel's code, for the back ends that instantiate the C++ kernels.
#pragma once

#include "kernels/batch.hpp"
#include "kernels/elements.hpp"
#include "kernels/fill.hpp"
#include "kernels/indexed.hpp"
#include "kernels/rows.hpp"
#include "kernels/scaled.hpp"
#include "kernels/sort.hpp"
#include "kernels/tiles.hpp"

namespace ndcopy::detail {

/// Calls `visitor(Tag<Kernel>{})` if `id` names a kernel that is not in catalog_of_types.hpp.
template <class Visitor>
void visit_kernel(KernelId id, Visitor visitor) {
  switch (id.family) {
    case Family::rows: return visitor(Tag<RowKernel>{});
    case Family::batch_moves: return visitor(Tag<BatchKernel<BatchMover>>{});
    case Family::batch_generic: return visitor(Tag<BatchKernel<BatchConverter>>{});
    case Family::small_batch_moves: return visitor(Tag<SmallBatchKernel<BatchMover>>{});
    case Family::small_batch_generic: return visitor(Tag<SmallBatchKernel<BatchConverter>>{});
    case Family::indexed_moves: return visitor(Tag<IndexedMoveKernel>{});
    case Family::indexed_generic: return visitor(Tag<IndexedGenericKernel>{});
    case Family::sort: return visitor(Tag<SortKernel>{});
    case Family::store: return visitor(Tag<StoreKernel>{});
    case Family::fill: return visitor(Tag<FillKernel>{});
    case Family::scaled_generic: return visitor(Tag<ScaledGenericKernel>{});
    case Family::converting_rows:
    case Family::scaled_packs:
    case Family::indexed_updates:
    case Family::indexed_sums: return;
    case Family::elements:
    case Family::vectors:
    case Family::tiles: break;
  }
  if (id.op == OpId::generic) return visitor(Tag<GenericKernel>{});
  visit_op(id.op, [&](auto tag) {
    using Op = typename decltype(tag)::Type;
    if (id.family == Family::tiles) return visitor(Tag<TileKernel<Op>>{});
    // Moves have no vector kernel, because a wider move does the same.
    if constexpr (vector_lanes<Op> > 1 && !is_same<Op, Move<sizeof(typename Op::Src)>>) {
      if (id.family == Family::vectors) return visitor(Tag<ElementKernel<Op, vector_lanes<Op>>>{});
    }
    if (id.family == Family::elements) visitor(Tag<ElementKernel<Op>>{});
  });
}

}  // namespace ndcopy::detail
