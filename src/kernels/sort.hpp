// The kernel that sorts the keys of an indexed copy; see `position_bits`.
//
// It is a bitonic sort in which all runs ascend: the first step of each merge compares keys at
// mirrored places. Keys past the end count as infinite, so they never move and need not exist.
#pragma once

#include "kernels/indexed.hpp"

namespace ndcopy::detail {

struct SortKernel {
  using Params = SortParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    for (U32 part = block.index; part < p.blocks; part += block.count) {
      if (p.farthest <= sort_pairs_per_block) {
        sort_nearby(block, p, part * block_keys);
        continue;
      }
      // A launch whose keys lie farther apart has one step.
      for_each_of(block, sort_pairs_per_block, [&](U32 pair) {
        order(global(p.keys), p.count, part * sort_pairs_per_block + pair, p.first_size,
              p.farthest);
      });
    }
  }

 private:
  static constexpr U32 block_keys = 2 * sort_pairs_per_block;

  /// An index that is out of range counts as the largest, so that its low bits match no place.
  static NDCOPY_HOST_DEVICE U64 key_for(const IndexArray& indices, U32 position) {
    const auto index = static_cast<U64>(index_at(indices, position));
    return (index < static_cast<U64>(indices.limit) ? index : ~U64{0}) << position_bits | position;
  }

  template <class Block, class Work>
  static NDCOPY_HOST_DEVICE void for_each_of(const Block& block, U32 count, Work work) {
    block.each_thread([&](U32 thread) {
      for (U32 i = thread; i < count; i += block_threads) work(i);
    });
    block.barrier();
  }

  /// Does the steps among the block's own keys, from key `first` on, in shared memory.
  template <class Block>
  static NDCOPY_HOST_DEVICE void sort_nearby(const Block& block, const Params& p, U32 first) {
    if (first >= p.count) return;
    const U32 count = p.count - first < block_keys ? p.count - first : block_keys;
    const auto in_global = [&](U32 i) { return global(p.keys + U64{first + i} * sizeof(U64)); };
    for_each_of(block, count, [&](U32 i) {
      write(block.shared + i * sizeof(U64),
            p.indices.width == 0 ? read<U64>(in_global(i)) : key_for(p.indices, first + i));
    });
    // The lower key of a pair is never before the pair's own number.
    const U32 pairs = count < sort_pairs_per_block ? count : sort_pairs_per_block;
    for (U32 size = p.first_size; size <= p.last_size; size *= 2) {
      for (U32 distance = size / 2 < p.farthest ? size / 2 : p.farthest; distance >= p.nearest;
           distance /= 2) {
        for_each_of(block, pairs,
                    [&](U32 pair) { order(block.shared, count, pair, size, distance); });
      }
    }
    for_each_of(block, count,
                [&](U32 i) { write(in_global(i), read<U64>(block.shared + i * sizeof(U64))); });
  }

  static NDCOPY_HOST_DEVICE void order(U8* keys, U32 count, U32 pair, U32 size, U32 distance) {
    const U32 low = 2 * pair - (pair & (distance - 1));
    const U32 high = low ^ (2 * distance == size ? size - 1 : distance);
    if (high >= count) return;
    const U64 a = read<U64>(keys + low * sizeof(U64));
    const U64 b = read<U64>(keys + high * sizeof(U64));
    if (a <= b) return;
    write(keys + low * sizeof(U64), b);
    write(keys + high * sizeof(U64), a);
  }
};

}  // namespace ndcopy::detail
