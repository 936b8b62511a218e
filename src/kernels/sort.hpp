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
      } else {
        const Pass pass{p.first_size, p.farthest, p.nearest, part * block_keys, p.count};
        run_pass(block, pass, [&](U32 i) { return global(p.keys + U64{i} * sizeof(U64)); });
      }
    }
  }

 private:
  static constexpr U32 block_keys = 2 * sort_pairs_per_block;
  static_assert(block_keys == 4 * 8 * 8 * 8, "the passes of `sort_nearby` must end at distance 1");

  /// One, two or three steps of the merge into runs of `size`, with the distances from `farthest`
  /// down to `nearest`. A block does the share of the keys from `first` on, of `count` in all.
  struct Pass {
    U32 size;
    U32 farthest;
    U32 nearest;
    U32 first;
    U32 count;
  };

  /// An index that is out of range counts as the largest, so that its low bits match no place.
  static NDCOPY_HOST_DEVICE U64 key_for(const IndexArray& indices, U32 position) {
    const I64 index = index_at(indices, position);
    return static_cast<U64>(is_in_range(indices, index) ? index : -1) << position_bits | position;
  }

  template <class Block, class Work>
  static NDCOPY_HOST_DEVICE void for_each_of(const Block& block, U32 count, Work work) {
    block.each_thread([&](U32 thread) {
      for (U32 i = thread; i < count; i += block_threads) work(i);
    });
    block.barrier();
  }

  /// `address_of` says where the key of a place is.
  template <class Block, class AddressOf>
  static NDCOPY_HOST_DEVICE void run_pass(const Block& block, Pass pass, AddressOf address_of) {
    if (pass.farthest == pass.nearest) order_groups<2>(block, pass, address_of);
    if (pass.farthest == 2 * pass.nearest) order_groups<4>(block, pass, address_of);
    if (pass.farthest == 4 * pass.nearest) order_groups<8>(block, pass, address_of);
  }

  /// A pass only exchanges keys within groups of `N`, which a thread holds in its registers.
  template <U32 N, class Block, class AddressOf>
  static NDCOPY_HOST_DEVICE void order_groups(const Block& block, Pass pass, AddressOf address_of) {
    const bool mirrors = 2 * pass.farthest == pass.size;
    for_each_of(block, block_keys / N, [&](U32 own) {
      const U32 group = pass.first / N + own;
      const U32 lowest = group * N - (group & (pass.nearest - 1)) * (N - 1);
      if (lowest >= pass.count) return;
      const auto place = [&](U32 i) {
        return mirrors && i >= N / 2 ? (lowest + (N - 1 - i) * pass.nearest) ^ (pass.size - 1)
                                     : lowest + i * pass.nearest;
      };
      U64 keys[N];
      NDCOPY_UNROLL
      for (U32 i = 0; i < N; ++i)
        keys[i] = place(i) < pass.count ? read<U64>(address_of(place(i))) : ~U64{0};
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
        if (place(i) < pass.count) write(address_of(place(i)), keys[i]);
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
    // The keys are shuffled within each 16, so that every pass spreads a warp over all banks.
    const auto in_shared = [&](U32 i) { return block.shared + (i ^ i / 8 % 16) * sizeof(U64); };
    for_each_of(block, count, [&](U32 i) {
      write(in_shared(i),
            p.indices.width == 0 ? read<U64>(in_global(i)) : key_for(p.indices, first + i));
    });
    for (U32 size = p.first_size; size <= p.last_size; size *= 2) {
      U32 farthest = size / 2 < p.farthest ? size / 2 : p.farthest;
      for (U32 nearest = block_keys / 4; nearest > 0; nearest /= 8) {
        if (nearest > farthest) continue;
        run_pass(block, {size, farthest, nearest, 0, count}, in_shared);
        farthest = nearest / 2;
      }
    }
    for_each_of(block, count, [&](U32 i) { write(in_global(i), read<U64>(in_shared(i))); });
  }
};

}  // namespace ndcopy::detail
