// How a kernel is written.
//
// A kernel is a type with `run(block, params)`. `block.index` and `block.count` place the block in
// the grid; `block.each_thread(f)` calls `f(thread)` for all its threads, and `block.barrier()`
// separates two such phases. So the same body runs as CUDA threads or as loops on a CPU.
#pragma once

#include "kernels/params.hpp"

namespace ndcopy::detail {

/// Spreads `count` units over a grid of any size. A thread takes `N` at a time, `block_threads`
/// apart, and `work` gets the first; the others may be past the end.
template <U32 N, class Block, class Work>
NDCOPY_HOST_DEVICE void for_each_unit(const Block& block, U32 count, Work work) {
  constexpr U32 per_block = block_threads * N;
  block.each_thread([&](U32 thread) {
    for (U32 first = block.index * per_block + thread; first < count;
         first += block.count * per_block) {
      work(first);
    }
  });
}

}  // namespace ndcopy::detail
