// Rearranges tiles through shared memory, for any set of axes and any alignment.
//
// A tile is a bundle of source runs and, seen the other way, a bundle of destination runs. All
// tiles have one shape, because the last along each axis steps back over its neighbour, so a block
// tabulates the runs once and needs no bounds checks.
//
//   load   Aligned 16-byte vectors cover each source run, gaps included. A byte's place in shared
//          memory is congruent to its address modulo the word size, so whole words go in.
//   store  A thread keeps one position in the destination run and visits many runs. It gathers the
//          elements of one aligned word, converts them and writes the word.
#pragma once

#include "kernels/access.hpp"

namespace ndcopy::detail {

template <class Op>
struct TileKernel {
  using Params = TileParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    auto* const src_runs = reinterpret_cast<Place*>(block.shared);
    Place* const dst_runs = src_runs + p.src_runs;
    U8* const data = block.shared + ((p.src_runs + p.dst_runs) * sizeof(Place) + 15) / 16 * 16;

    block.each_thread([&](U32 thread) {
      // The two tables start at opposite ends of the block, so that different warps fill them.
      for (U32 run = thread; run < p.src_runs; run += block_threads) {
        src_runs[run] = locate(p.src_axes, 0, p.src_rank, run, 0);
      }
      for (U32 run = block_threads - 1 - thread; run < p.dst_runs; run += block_threads) {
        dst_runs[run] = locate(p.dst_axes, p.inner_rank, p.dst_rank, run, p.run_origin);
      }
    });
    for (U32 tile = block.index; tile < p.tiles; tile += block.count) {
      U64 dst = p.dst;
      U64 src = p.src;
      U32 rest = tile;
      NDCOPY_NO_UNROLL
      for (int k = 0; k < p.grid_rank; ++k) {
        const GridAxis& axis = p.grid[k];
        U32 start = axis.tiles.peel(rest) * axis.step;
        if (start > axis.last_start) start = axis.last_start;
        dst += start * static_cast<U64>(axis.dst);
        src += start * static_cast<U64>(axis.src);
      }
      block.each_thread([&](U32 thread) { fetch_ends(p, dst, thread); });
      U8* const shared = data + src % word_bytes;
      block.barrier();
      block.each_thread([&](U32 thread) { load(p, src_runs, src, shared, thread); });
      block.barrier();
      block.each_thread([&](U32 thread) { store(p, dst_runs, dst, shared, thread); });
    }
  }

 private:
  using Dst = typename Op::Dst;
  using Src = typename Op::Src;
  using Word = Lanes<Dst, lanes_per_word(sizeof(Dst))>;
  static constexpr int lanes = lanes_per_word(sizeof(Dst));
  static constexpr int word_bytes = sizeof(Src) < 4 ? 4 : sizeof(Src);

  /// An offset in global memory and one in shared memory, in a single load.
  struct Place {
    I64 bits;
    [[nodiscard]] NDCOPY_HOST_DEVICE I64 global() const { return bits >> 16; }
    [[nodiscard]] NDCOPY_HOST_DEVICE int shared() const { return static_cast<int>(bits & 0xffff); }
  };

  static NDCOPY_HOST_DEVICE Place locate(const TileAxis* axes, int begin, int end, U32 index,
                                         int shared_offset) {
    I64 global_offset = 0;
    NDCOPY_NO_UNROLL
    for (int k = begin; k < end; ++k) {
      const U32 i = axes[k].extent.peel(index);
      global_offset += i * axes[k].global;
      shared_offset += static_cast<int>(i) * axes[k].shared;
      if constexpr (lanes > 1) shared_offset += static_cast<int>(i / lanes) * axes[k].skew;
    }
    return {global_offset * 65536 + shared_offset};
  }

  static NDCOPY_HOST_DEVICE void load(const Params& p, const Place* runs, U64 src, U8* shared,
                                      U32 thread) {
    const U32 slots = p.src_runs * p.vectors_per_run.divisor;
    NDCOPY_NO_UNROLL
    for (U32 first = thread; first < slots; first += block_threads * tile_loads_per_thread) {
      Vector values[tile_loads_per_thread] = {};
      int start[tile_loads_per_thread];  // Of the vector, in bytes from the start of its run.
      int target[tile_loads_per_thread] = {};
      NDCOPY_UNROLL
      for (U32 u = 0; u < tile_loads_per_thread; ++u) {
        U32 run = first + u * block_threads;
        start[u] = p.src_run_bytes + word_bytes;
        if (run >= slots) continue;
        const U32 vector = p.vectors_per_run.peel(run);
        const Place place = runs[run];
        const U64 address = src + place.global();
        start[u] =
            static_cast<int>(vector * vector_bytes) - static_cast<int>(address % vector_bytes);
        target[u] = place.shared() + start[u];
        if (start[u] < p.src_run_bytes) values[u] = read_clipped(address + start[u], p.readable);
      }
      NDCOPY_UNROLL
      for (U32 u = 0; u < tile_loads_per_thread; ++u) {
        const auto words = bit_cast<Lanes<Bits<word_bytes>, vector_bytes / word_bytes>>(values[u]);
        NDCOPY_UNROLL
        for (int at = 0; at < vector_bytes; at += word_bytes) {
          if (static_cast<U32>(start[u] + at + word_bytes - 1) <
              static_cast<U32>(p.src_run_bytes + word_bytes - 1)) {
            write(shared + (target[u] + at), words.lane[at / word_bytes]);
          }
        }
      }
    }
  }

  static NDCOPY_HOST_DEVICE void store(const Params& p, const Place* runs, U64 dst,
                                       const U8* shared, U32 thread) {
    U32 first_run = thread;
    U32 slot = p.slots_per_run.peel(first_run);
    if (first_run >= p.runs_per_pass) return;
    NDCOPY_NO_UNROLL
    for (; slot < p.slots_per_run.divisor; slot += block_threads) {
      if constexpr (lanes > 1) {
        if (p.mode == StoreMode::packed) {
          store_packed(p, runs, first_run, slot, dst, shared);
          continue;
        }
      }
      if constexpr (lanes == 4) {
        if (p.mode == StoreMode::shifted) {
          store_shifted(p, runs, first_run, slot, dst, shared);
          continue;
        }
      }
      const Place own = locate(p.dst_axes, 0, p.inner_rank, slot, p.slot_origin);
      const U8* const from = shared + own.shared();
      const U64 to = dst + own.global();
      for (U32 run = first_run; run < p.dst_runs; run += p.runs_per_pass) {
        const Place place = runs[run];
        write(global(to + place.global()), Op::apply(read<Src>(from + place.shared())));
      }
    }
  }

  static NDCOPY_HOST_DEVICE void store_packed(const Params& p, const Place* runs, U32 first_run,
                                              U32 slot, U64 dst, const U8* shared) {
    const U8* from[lanes];
    NDCOPY_UNROLL
    for (int i = 0; i < lanes; ++i) {
      from[i] =
          shared + locate(p.dst_axes, 0, p.inner_rank, slot * lanes + i, p.slot_origin).shared();
    }
    const U64 to = dst + slot * sizeof(Word);
    for (U32 run = first_run; run < p.dst_runs; run += p.runs_per_pass) {
      const Place place = runs[run];
      Word word;
      NDCOPY_UNROLL
      for (int i = 0; i < lanes; ++i) word.lane[i] = Op::apply(read<Src>(from[i] + place.shared()));
      write(global(to + place.global()), word);
    }
  }

  /// Which elements share a thread's word depends on where each run starts, so the thread keeps a
  /// window of all that can, and selects from it.
  static NDCOPY_HOST_DEVICE void store_shifted(const Params& p, const Place* runs, U32 first_run,
                                               U32 slot, U64 dst, const U8* shared) {
    static_assert(lanes == 4);
    U32 window[4] = {};  // Seven offsets of 16 bits each, from three before the slot's first.
    NDCOPY_UNROLL
    for (int i = 0; i < 7; ++i) {
      const U32 position = slot * lanes + i - 3;
      if (position >= p.dst_run_length) continue;
      const int offset = locate(p.dst_axes, 0, p.inner_rank, position, p.slot_origin).shared();
      window[i / 2] |= static_cast<U32>(offset) << (i % 2 * 16);
    }
    for (U32 run = first_run; run < p.dst_runs; run += p.runs_per_pass) {
      const Place place = runs[run];
      const U64 address = dst + place.global();
      const auto lead = static_cast<U32>(address % lanes);
      const U32 position = slot * lanes - lead;
      const U8* const from = shared + place.shared();
      Word word;
      NDCOPY_UNROLL
      for (int half = 0; half < 2; ++half) {
        const U32 low = lead < 2 ? window[half + 1] : window[half];
        const U32 high = lead < 2 ? window[half + 2] : window[half + 1];
        const auto pair = static_cast<U32>((U64{high} << 32 | low) >> (~lead % 2 * 16));
        word.lane[2 * half] = Op::apply(read<Src>(from + (pair & 0xffffU)));
        word.lane[2 * half + 1] = Op::apply(read<Src>(from + (pair >> 16)));
      }
      U8* const to = global(address / sizeof(Word) * sizeof(Word) + slot * sizeof(Word));
      if (position <= p.dst_run_length - lanes) {
        write(to, word);
        continue;
      }
      NDCOPY_UNROLL
      for (int i = 0; i < lanes; ++i) {
        if (position + i < p.dst_run_length) write(to + i * sizeof(Dst), word.lane[i]);
      }
    }
  }

  /// Fetches the sectors that the tile writes in part, while its source is on the way.
  static NDCOPY_HOST_DEVICE void fetch_ends(const Params& p, U64 dst, U32 thread) {
    NDCOPY_NO_UNROLL
    for (U32 piece = block_threads - 1 - thread; piece < p.ragged_pieces; piece += block_threads) {
      const U64 begin =
          dst + locate(p.dst_axes, p.piece_rank, p.dst_rank, piece, p.slot_origin + p.run_origin)
                    .global();
      const U64 end = begin + p.piece_bytes;
      if (begin % sector_bytes != 0) prefetch(begin);
      if (end % sector_bytes != 0) prefetch(end - 1);
    }
  }
};

}  // namespace ndcopy::detail
