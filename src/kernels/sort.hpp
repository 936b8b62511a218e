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
      if (p.farthest == p.nearest) sort_far<2>(block, p, part);
      if (p.farthest == 2 * p.nearest) sort_far<4>(block, p, part);
      if (p.farthest == 4 * p.nearest) sort_far<8>(block, p, part);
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

  /// Does the one, two or three steps of a launch whose keys lie farther apart than a block's. They
  /// only exchange keys within groups of `N`, which a thread holds in its registers.
  template <U32 N, class Block>
  static NDCOPY_HOST_DEVICE void sort_far(const Block& block, const Params& p, U32 part) {
    const bool mirrors = 2 * p.farthest == p.first_size;
    for_each_of(block, block_keys / N, [&](U32 own) {
      const U32 group = part * (block_keys / N) + own;
      const U32 lowest = group * N - (group & (p.nearest - 1)) * (N - 1);
      const auto place = [&](U32 i) {
        return mirrors && i >= N / 2 ? (lowest + (N - 1 - i) * p.nearest) ^ (p.first_size - 1)
                                     : lowest + i * p.nearest;
      };
      U64 keys[N];
      NDCOPY_UNROLL
      for (U32 i = 0; i < N; ++i)
        keys[i] = place(i) < p.count ? read<U64>(global(p.keys + place(i) * sizeof(U64))) : ~U64{0};
      NDCOPY_UNROLL
      for (U32 distance = N / 2; distance > 0; distance /= 2) {
        NDCOPY_UNROLL
        for (U32 i = 0; i < N; ++i) {
          if ((i & distance) != 0) continue;
          distance == N / 2 && mirrors ? order(keys[i], keys[N - 1 - i])
                                       : order(keys[i], keys[i + distance]);
        }
      }
      NDCOPY_UNROLL
      for (U32 i = 0; i < N; ++i) {
        if (place(i) < p.count) write(global(p.keys + place(i) * sizeof(U64)), keys[i]);
      }
    });
  }

  static NDCOPY_HOST_DEVICE void order(U64& low, U64& high) {
    const U64 least = low < high ? low : high;
    high = low < high ? high : low;
    low = least;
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
