#include <cfenv>
#include <cstring>
#include <memory>
#include <span>

#include "emulator/state.hpp"
#include "kernels/catalog.hpp"
#include "kernels/catalog_of_types.hpp"

namespace ndcopy::detail::emulator {
namespace {

struct LoopBlock {
  U32 index;
  U32 count;
  U8* shared;

  /// Backwards, so that a body that leans on the order of threads goes wrong.
  template <class Work>
  void each_thread(Work work) const {
    for (U32 thread = block_threads; thread-- > 0;) work(thread);
  }
  static void barrier() {}
};

std::vector<U64> addresses_of_tasks(const BatchParams& p, const U8* tasks) {
  std::vector<U64> all;
  for (const BatchTask& task :
       std::span{reinterpret_cast<const BatchTask*>(tasks), p.count / p.warps_per_task.divisor}) {
    all.insert(all.end(), {p.dst + (task.dst - p.dst_origin), p.src + (task.src - p.src_origin)});
  }
  return all;
}

}  // namespace

std::vector<U64> addresses_of(const KernelLaunch& launch) {
  const KernelLaunch::Params& p = launch.params;
  switch (launch.id.family) {
    case Family::elements:
    case Family::vectors: return {p.elements.dst, p.elements.src};
    case Family::tiles: return {p.tiles.dst, p.tiles.src};
    case Family::rows: return {p.rows.dst, p.rows.src};
    case Family::converting_rows: return {p.converting_rows.rows.dst, p.converting_rows.rows.src};
    case Family::sort: return {p.sort.keys};
    case Family::store: return {p.store.dst};
    case Family::fill: return {p.fill.rows.dst};
    case Family::indexed_moves:
    case Family::indexed_sums:
    case Family::indexed_updates:
    case Family::indexed_generic: {
      std::vector<U64> all{p.indexed.fault};
      const U32 step = p.indexed.pairs != 0 ? p.indexed.units_per_pair.divisor : p.indexed.count;
      for (U32 unit = 0; unit < p.indexed.count; unit += step) {
        U64 dst = 0;
        U64 src = 0;
        find_arrays(p.indexed, unit, dst, src);
        all.insert(all.end(), {dst, src});
      }
      if (p.indexed.pairs != 0) all.push_back(p.indexed.pairs);
      for (const IndexArray& indices : {p.indexed.dst_indices, p.indexed.src_indices}) {
        if (indices.width != 0) all.push_back(indices.first);
      }
      return all;
    }
    case Family::scaled_generic:
    case Family::scaled_packs: {
      std::vector<U64> all{p.scaled.first.dst, p.scaled.first.src};
      if (p.scaled.has_scale) all.push_back(p.scaled.first.scale);
      if (p.scaled.has_bias) all.push_back(p.scaled.first.bias);
      return all;
    }
    case Family::small_batch_moves:
    case Family::small_batch_generic:
      return addresses_of_tasks(p.small_batch.batch,
                                p.small_batch.table + p.small_batch.batch.tasks);
    case Family::batch_moves:
    case Family::batch_generic: break;
  }
  std::vector<U64> all = addresses_of_tasks(p.batch, global(p.batch.tasks));
  all.push_back(p.batch.tasks);
  return all;
}

void run_kernel(const KernelLaunch& launch) {
  if (launch.blocks == 0 || launch.shared_bytes > 48 * 1024)
    throw std::runtime_error{"invalid launch configuration"};
  std::fesetenv(FE_DFL_ENV);  // A GPU does not inherit the mode of the thread that made its stream.
  // Of exactly the stated size, so that the address sanitiser sees an overrun.
  const auto shared = std::make_unique<U8[]>(launch.shared_bytes);
  bool found = false;
  const auto run = [&](auto tag) {
    using Kernel = typename decltype(tag)::Type;
    found = true;
    for (U32 block = 0; block < launch.blocks; ++block) {
      std::memset(shared.get(), 0xEE, launch.shared_bytes);
      Kernel::run(LoopBlock{block, launch.blocks, shared.get()},
                  reinterpret_cast<const typename Kernel::Params&>(launch.params));
    }
  };
  visit_kernel(launch.id, run);
  visit_converting_kernel(launch.id, run);
  visit_combining_kernel(launch.id, run);
  visit_scaling_kernel(launch.id, run);
  if (!found) throw std::runtime_error{"no such kernel"};
}

}  // namespace ndcopy::detail::emulator
