#include "backends/opencl/arguments.hpp"

#include <algorithm>

#include "backends/opencl/memory.hpp"

namespace ndcopy::detail::opencl {
namespace {

Located to_offset(U64& address) {
  const Located found = locate(address);
  address -= found.base;
  return found;
}

void shift(Readable& range, U64 base) {
  range = {std::max(range.begin, base) - base, std::max(range.end, base) - base};
}

template <class Params>
Arguments both_sides(Params& p) {
  const Located dst = to_offset(p.dst);
  const Located src = to_offset(p.src);
  if constexpr (requires { p.readable; }) shift(p.readable, src.base);
  if constexpr (requires { p.interior; }) shift(p.interior, src.base);
  return {dst.buffer, src.buffer, sizeof(p)};
}

Arguments of_batch(BatchParams& p) {
  Arguments arguments = both_sides(p);
  const Located table = to_offset(p.tasks);
  p.shapes -= table.base;
  arguments.lists[arguments.list_count++] = table.buffer;
  return arguments;
}

/// The destination's buffer is passed in place of each buffer that the kernel will not touch.
Arguments of_indexed(IndexedParams& p) {
  Arguments arguments = both_sides(p);
  const auto add = [&](bool used, U64& address) {
    arguments.lists[arguments.list_count++] = used ? to_offset(address).buffer : arguments.dst;
  };
  add(p.dst_indices.width != 0, p.dst_indices.first);
  add(p.src_indices.width != 0, p.src_indices.first);
  add(true, p.fault);
  add(p.in_order, p.keys);
  return arguments;
}

Arguments of_scaled(ScaledParams& p) {
  Arguments arguments = both_sides(p.first);
  arguments.params_bytes = sizeof(p);
  arguments.lists[0] = p.has_scale ? to_offset(p.first.scale).buffer : arguments.dst;
  arguments.lists[1] = p.has_bias ? to_offset(p.first.bias).buffer : arguments.dst;
  arguments.list_count = 2;
  return arguments;
}

Arguments of_sort(SortParams& p) {
  cl_mem keys = to_offset(p.keys).buffer;
  return {keys, p.indices.width != 0 ? to_offset(p.indices.first).buffer : keys, sizeof(p)};
}

}  // namespace

Arguments rebase(Family family, KernelLaunch::Params& params) {
  switch (family) {
    case Family::elements:
    case Family::vectors: return both_sides(params.elements);
    case Family::tiles: return both_sides(params.tiles);
    case Family::rows: return both_sides(params.rows);
    case Family::batch_moves:
    case Family::batch_generic: return of_batch(params.batch);
    case Family::indexed_moves:
    case Family::indexed_generic: return of_indexed(params.indexed);
    case Family::sort: return of_sort(params.sort);
    case Family::scaled_generic: return of_scaled(params.scaled);
    case Family::fill:
    case Family::converting_rows:
    case Family::small_batch_moves:
    case Family::small_batch_generic:
    case Family::scaled_packs:
    case Family::indexed_updates:
    case Family::indexed_sums: throw Failure{Result::failure, "OpenCL has no such kernel"};
    case Family::store: break;
  }
  cl_mem dst = to_offset(params.store.dst).buffer;
  return {dst, dst, sizeof(StoreParams)};
}

}  // namespace ndcopy::detail::opencl
