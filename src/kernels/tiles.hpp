// The kernel that rearranges tiles through shared memory, for any set of axes and any alignment.
//
// A run is a stretch of a tile along one side's fastest axes. A tile is read as a set of source
// runs and written as a set of destination runs. All tiles have the same shape, because the last
// one along each axis steps back to overlap its neighbour. A block therefore makes its tables of
// runs once, and needs no bounds checks.
//
//   load   Aligned 16-byte vectors cover each source run, gaps included. A byte's place in shared
//          memory is congruent to its address modulo the word size, so whole words go in.
//   store  A thread keeps one position in the destination run and visits many runs. It gathers the
//          elements of one aligned word, converts them and writes the word.
//
// An operation that reads the destination must not visit an element twice. It skips
// those that the previous tile has already written, which it finds from their tally (see
// `max_overlapping_axes`).
#pragma once

#include "kernels/ops.hpp"

namespace ndcopy::detail {

template <class Op>
struct TileKernel {
  using Params = TileParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    auto* const src_runs = reinterpret_cast<Place*>(block.shared);
    Place* const dst_runs = src_runs + p.src_runs;
    auto* const tallies = reinterpret_cast<U32*>(dst_runs + p.dst_runs);
    U8* const data = block.shared + tile_table_bytes(p, is_combining<Op>);

    block.each_thread([&](U32 thread) {
      // The two tables start at opposite ends of the block, so that different warps fill them.
      for (U32 run = thread; run < p.src_runs; run += block_threads) {
        src_runs[run] = locate(p.src_axes, 0, p.src_rank, run, 0);
      }
      for (U32 run = block_threads - 1 - thread; run < p.dst_runs; run += block_threads) {
        U32 tally = 0;
        dst_runs[run] = locate_dst_run(p, run, tally);
        if constexpr (is_combining<Op>) tallies[run] = tally;
      }
    });
    for (U32 tile = block.index; tile < p.tiles; tile += block.count) {
      U64 dst = p.dst;
      U64 src = p.src;
      U32 rest = tile;
      U32 repeated = 0;  // The tally of the first indices that the previous tile did not cover.
      NDCOPY_NO_UNROLL
      for (int k = 0; k < p.grid_rank; ++k) {
        const GridAxis& axis = p.grid[k];
        U32 start = axis.tiles.peel(rest) * axis.step;
        if (start > axis.last_start) {
          repeated += (start - axis.last_start) * axis.tally;
          start = axis.last_start;
        }
        dst += start * static_cast<U64>(axis.dst);
        src += start * static_cast<U64>(axis.src);
      }
      block.each_thread([&](U32 thread) { fetch_ends(p, dst, thread); });
      U8* const shared = data + src % word_bytes;
      block.barrier();
      block.each_thread([&](U32 thread) {
        if (src >= p.interior.begin && src < p.interior.end) {
          // Narrow and combining kernels leave this branch out, because its registers would cost
          // them one block on each SM.
          if (lanes == 1 && !is_combining<Op> && p.fetches_widely) {
            load<Fetch::wide>(p, src_runs, src, shared, thread);
          } else {
            load<Fetch::plain>(p, src_runs, src, shared, thread);
          }
        } else {
          load<Fetch::clipped>(p, src_runs, src, shared, thread);
        }
      });
      block.barrier();
      // Left to itself, nvcc would call the largest of these, and pass the parameters by address.
      block.each_thread([&](U32 thread) __attribute__((always_inline)) {
        if constexpr (is_combining<Op>) {
          if (p.op.reads_dst()) return combine(p, dst_runs, tallies, repeated, dst, shared, thread);
        }
        store(p, dst_runs, dst, shared, thread);
      });
    }
  }

 private:
  using Dst = Lanes<typename Op::Dst, 1>;
  using Src = Lanes<typename Op::Src, 1>;
  static constexpr int lanes = lanes_per_word(sizeof(Dst));
  using Word = Lanes<typename Op::Dst, lanes>;
  static constexpr int word_bytes = sizeof(Src) < 4 ? 4 : sizeof(Src);

  enum class Fetch : U8 { clipped, plain, wide };

  /// Packs an offset in global memory and one in shared memory, so that one load fetches both.
  struct Place {
    I64 bits;
    [[nodiscard]] NDCOPY_HOST_DEVICE I64 global() const { return bits >> 16; }
    [[nodiscard]] NDCOPY_HOST_DEVICE int shared() const { return static_cast<int>(bits & 0xffff); }
  };

  /// This offset in shared memory marks a table entry that holds no run.
  static constexpr int no_run = 0xffff;

  /// Adds the offsets of `N` flat indices over the axes [begin, end). It handles them together so
  /// that each axis is fetched only once.
  template <int N>
  static NDCOPY_HOST_DEVICE void locate(const TileAxis* axes, int begin, int end, U32 (&index)[N],
                                        I64 (&global_offset)[N], int (&shared_offset)[N]) {
    const auto add = [&](const TileAxis& axis, int n, U32 i) {
      global_offset[n] += i * axis.in_global;
      shared_offset[n] += static_cast<int>(i) * axis.in_shared;
      if constexpr (lanes > 1) shared_offset[n] += static_cast<int>(i / lanes) * axis.skew;
    };
    if (begin == end) return;
    NDCOPY_NO_UNROLL
    for (int k = begin; k + 1 < end; ++k) {
      NDCOPY_UNROLL
      for (int n = 0; n < N; ++n) add(axes[k], n, axes[k].extent.peel(index[n]));
    }
    NDCOPY_UNROLL
    for (int n = 0; n < N; ++n) add(axes[end - 1], n, index[n]);
  }

  static NDCOPY_HOST_DEVICE Place locate(const TileAxis* axes, int begin, int end, U32 index,
                                         int origin) {
    U32 indices[] = {index};
    I64 global_offset[] = {0};
    int shared_offset[] = {origin};
    locate(axes, begin, end, indices, global_offset, shared_offset);
    return {global_offset[0] * 65536 + shared_offset[0]};
  }

  /// Also finds the run's tally, if the operation combines.
  static NDCOPY_HOST_DEVICE Place locate_dst_run(const Params& p, U32 entry, U32& tally) {
    const PhaseAxis& axis = p.phases;
    if (lanes == 1 || axis.count == 1) {
      if constexpr (is_combining<Op>) tally = tally_of(p, p.inner_rank, p.run_rank, entry);
      return locate(p.dst_axes, p.inner_rank, p.run_rank, entry, p.run_origin);
    }
    const U32 four = axis.count / 4;
    U32 rest = entry >> (1 + four);
    const U32 group = axis.groups.peel(rest);
    const Place others = locate(p.dst_axes, p.inner_rank, p.run_rank, rest, p.run_origin);
    // Counted in phases, the axis has an odd stride, and an odd number is its own inverse modulo 4.
    // Multiplying by it gives the number of steps that reach the entry's phase.
    const auto phase_of = [&](I64 offset) { return static_cast<U32>(offset) >> (1 - four); };
    const U32 step =
        (entry - phase_of(others.global())) * phase_of(axis.in_global) & (axis.count - 1);
    const U32 i = group * axis.count + step;
    if constexpr (is_combining<Op>)
      tally = tally_of(p, p.inner_rank, p.run_rank, rest) + i * p.dst_axes[p.run_rank].tally;
    const int shared = others.shared() + static_cast<int>(i) * axis.in_shared;
    return {(others.global() + i * axis.in_global) * 65536 + (i < axis.extent ? shared : no_run)};
  }

  template <Fetch How>
  static NDCOPY_HOST_DEVICE void load(const Params& p, const Place* runs, U64 src, U8* shared,
                                      U32 thread) {
    constexpr U32 n = How == Fetch::clipped ? 1 : tile_loads_per_thread;
    constexpr bool wide = How == Fetch::wide;
    const U32 slots = p.src_runs * p.vectors_per_run.divisor;
    NDCOPY_NO_UNROLL
    for (U32 first = thread; first < slots; first += block_threads * n) {
      Vector values[n] = {};
      int start[n];  // The offset of each vector from the start of its run, in bytes.
      int target[n] = {};
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u) {
        U32 run = first + u * block_threads;
        start[u] = p.src_run_bytes + word_bytes;
        if (run >= slots) continue;
        const U32 vector = p.vectors_per_run.peel(run);
        const Place place = runs[run];
        const U64 address = src + place.global();
        start[u] =
            static_cast<int>(vector * vector_bytes) - static_cast<int>(address % vector_bytes);
        target[u] = place.shared() + start[u];
        if (start[u] >= p.src_run_bytes) continue;
        values[u] = How == Fetch::clipped ? read_clipped(address + start[u], p.readable)
                                          : read_global<wide>(address + start[u]);
      }
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u) {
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
    const U32 tasks = p.slots_per_run.divisor * p.runs_per_pass;
    NDCOPY_NO_UNROLL
    for (U32 task = thread; task < tasks; task += block_threads) {
      U32 first_run = task;
      const U32 slot = p.slots_per_run.peel(first_run);
      if constexpr (lanes > 1) {
        if (p.as_words) {
          store_words(p, runs, first_run, locate_word(p, runs[first_run], slot, dst), shared);
          continue;
        }
      }
      const Place own = locate(p.dst_axes, 0, p.inner_rank, slot, p.slot_origin);
      const U8* const from = shared + own.shared();
      const U64 to = dst + own.global();
      with_applier<Op, 1>(p.op, [&](auto apply) {
        for (U32 run = first_run; run < p.dst_runs; run += p.runs_per_pass) {
          const Place place = runs[run];
          write_global(to + place.global(), apply(read<Src>(from + place.shared())));
        }
      });
    }
  }

  /// Subtracting `repeated` from a tally borrows one of these bits exactly if the previous tile has
  /// covered that index.
  static constexpr U32 guards = 0x80008000U;

  static NDCOPY_HOST_DEVICE U32 tally_of(const Params& p, int begin, int end, U32 index) {
    U32 tally = 0;
    NDCOPY_NO_UNROLL
    for (int k = begin; k < end; ++k)
      tally += p.dst_axes[k].extent.peel(index) * p.dst_axes[k].tally;
    return tally;
  }

  static NDCOPY_HOST_DEVICE void combine(const Params& p, const Place* runs, const U32* tallies,
                                         U32 repeated, U64 dst, const U8* shared, U32 thread) {
    constexpr U32 n = sizeof(Dst) < 8 ? 8 : 4;  // The number of loads in flight.
    const U32 tasks = p.slots_per_run.divisor * p.runs_per_pass;
    NDCOPY_NO_UNROLL
    for (U32 task = thread; task < tasks; task += block_threads) {
      U32 first = task;
      const U32 slot = p.slots_per_run.peel(first);
      if constexpr (lanes > 1) {
        if (p.as_words) {
          combine_words(p, runs, tallies, repeated, first, locate_word(p, runs[first], slot, dst),
                        shared);
          continue;
        }
      }
      const Place own = locate(p.dst_axes, 0, p.inner_rank, slot, p.slot_origin);
      const U32 bias = repeated == 0 ? 0 : guards + tally_of(p, 0, p.inner_rank, slot) - repeated;
      const U8* const from = shared + own.shared();
      const U64 to = dst + own.global();
      NDCOPY_NO_UNROLL
      for (; first < p.dst_runs; first += n * p.runs_per_pass) {
        Dst old[n] = {};
        bool wanted[n];
        NDCOPY_UNROLL
        for (U32 u = 0; u < n; ++u) {
          const U32 run = first + u * p.runs_per_pass;
          wanted[u] =
              run < p.dst_runs && (repeated == 0 || ((bias + tallies[run]) & guards) == guards);
          if (wanted[u]) old[u] = read<Dst>(global(to + runs[run].global()));
        }
        with_applier<Op, 1>(p.op, [&](auto apply) {
          NDCOPY_UNROLL
          for (U32 u = 0; u < n; ++u) {
            if (!wanted[u]) continue;
            const Place place = runs[first + u * p.runs_per_pass];
            write_global(to + place.global(), apply(read<Src>(from + place.shared()), old[u]));
          }
        });
      }
    }
  }

  /// Says where one aligned word of a run is, in any run of the same phase.
  struct WordSlot {
    [[nodiscard]] NDCOPY_HOST_DEVICE Lanes<typename Op::Src, lanes> gather(const U8* run) const {
      Lanes<typename Op::Src, lanes> values;
      NDCOPY_UNROLL
      for (int i = 0; i < lanes; ++i) values.lane[i] = read<typename Op::Src>(run + from[i]);
      return values;
    }

    U64 to;
    U32 first;  // The position of the first lane in the run, which may be before its start.
    int from[lanes];
    U32 inside;  // Bit i is set if lane i lies within the run.
  };

  static NDCOPY_HOST_DEVICE WordSlot locate_word(const Params& p, Place run, U32 slot, U64 dst) {
    const auto lead = static_cast<U32>((dst + run.global()) % sizeof(Word));
    WordSlot word{dst + slot * sizeof(Word) - lead, slot * lanes - lead / U32{sizeof(Dst)}, {}, 0};
    U32 position[lanes];
    I64 unused[lanes] = {};
    NDCOPY_UNROLL
    for (int i = 0; i < lanes; ++i) {
      const bool is_inside = word.first + i < p.dst_run_length;
      word.inside |= (is_inside ? 1U : 0U) << i;
      position[i] = is_inside ? word.first + i : 0;
      word.from[i] = p.slot_origin;
    }
    locate(p.dst_axes, 0, p.inner_rank, position, unused, word.from);
    return word;
  }

  static NDCOPY_HOST_DEVICE void store_words(const Params& p, const Place* runs, U32 first_run,
                                             const WordSlot& slot, const U8* shared) {
    with_applier<Op, lanes>(p.op, [&](auto apply) {
      NDCOPY_NO_UNROLL
      for (U32 run = first_run; run < p.dst_runs; run += p.runs_per_pass) {
        const Place place = runs[run];
        if (place.shared() == no_run) continue;
        write_lanes(slot.to + place.global(), apply(slot.gather(shared + place.shared())),
                    slot.inside);
      }
    });
  }

  static NDCOPY_HOST_DEVICE void combine_words(const Params& p, const Place* runs,
                                               const U32* tallies, U32 repeated, U32 first,
                                               const WordSlot& slot, const U8* shared) {
    constexpr U32 n = 4;  // The number of loads in flight.
    U32 bias[lanes] = {};
    NDCOPY_UNROLL
    for (int i = 0; i < lanes; ++i) {
      if (repeated != 0 && (slot.inside >> i & 1) != 0)
        bias[i] = guards + tally_of(p, 0, p.inner_rank, slot.first + i) - repeated;
    }
    NDCOPY_NO_UNROLL
    for (; first < p.dst_runs; first += n * p.runs_per_pass) {
      U64 to[n];
      int from[n];
      U32 inside[n];
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u) {
        const U32 run = first + u * p.runs_per_pass;
        const Place place = runs[run < p.dst_runs ? run : first];
        to[u] = slot.to + place.global();
        from[u] = place.shared();
        inside[u] = run < p.dst_runs && from[u] != no_run ? slot.inside : 0;
      }
      U32 old[n];
      read_groups<typename Op::Dst, lanes>(to, inside, old);
      if (repeated != 0) {
        NDCOPY_UNROLL
        for (U32 u = 0; u < n; ++u) {
          const U32 tally = inside[u] != 0 ? tallies[first + u * p.runs_per_pass] : 0;
          NDCOPY_UNROLL
          for (int i = 0; i < lanes; ++i) {
            if (((bias[i] + tally) & guards) != guards) inside[u] &= ~(1U << i);
          }
        }
      }
      with_applier<Op, lanes>(p.op, [&](auto apply) {
        NDCOPY_UNROLL
        for (U32 u = 0; u < n; ++u) {
          if (inside[u] == 0) continue;
          write_lanes(to[u], apply(slot.gather(shared + from[u]), bit_cast<Word>(old[u])),
                      inside[u]);
        }
      });
    }
  }

  /// Prefetches the destination sectors that the tile writes only in part, while its source is
  /// being loaded.
  static NDCOPY_HOST_DEVICE void fetch_ends(const Params& p, U64 dst, U32 thread) {
    NDCOPY_NO_UNROLL
    for (U32 piece = (block_threads - 1 - thread) * p.piece_step; piece < p.ragged_pieces;
         piece += block_threads * p.piece_step) {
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
