// Every kernel there is, for the back ends that instantiate them.
#pragma once

#include "kernels/elements.hpp"
#include "kernels/rows.hpp"
#include "kernels/tiles.hpp"

namespace ndcopy::detail {

/// Calls `visitor(Tag<Kernel>{})` if `id` names a kernel.
template <class Visitor>
void visit_kernel(KernelId id, Visitor visitor) {
  if (id.family == Family::rows) return visitor(Tag<RowKernel>{});
  if (id.family == Family::store) return visitor(Tag<StoreKernel>{});
  if (id.op == OpId::generic) return visitor(Tag<GenericKernel>{});
  visit_op(id.op, [&](auto tag) {
    using Op = typename decltype(tag)::Type;
    if (id.family == Family::tiles) return visitor(Tag<TileKernel<Op>>{});
    // A vector of moves is a wider move.
    if constexpr (Vectorized<Op>::lanes > 1 && !is_same<Op, Move<sizeof(typename Op::Src)>>) {
      if (id.family == Family::vectors) return visitor(Tag<ElementKernel<Vectorized<Op>>>{});
    }
    if (id.family == Family::elements) visitor(Tag<ElementKernel<Op>>{});
  });
}

}  // namespace ndcopy::detail
