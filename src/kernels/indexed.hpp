// The kernels for gather and scatter. A position is a place in the array of indices.
//
// Where destination indices repeat, their updates accumulate without atomics, which would add them
// in no fixed order. Instead, the positions are sorted by index, and the thread that finds the
// first of a run of equal indices applies the whole run.
#pragma once

#include "kernels/generic.hpp"
#include "kernels/grid.hpp"

namespace ndcopy::detail {

/// Returns the index at `position`, or 0 for a side that has no indices.
NDCOPY_HOST_DEVICE I64 index_at(const IndexArray& indices, U32 position) {
  if (indices.width == 0) return 0;
  const U8* const at = global(indices.first + position * static_cast<U64>(indices.step));
  return indices.width == 4 ? read<int>(at) : read<I64>(at);
}

NDCOPY_HOST_DEVICE U32 position_of(const IndexedParams& p, U32 unit) {
  U32 rest = p.inner.quotient(unit);
  return p.positions.peel(rest);
}

NDCOPY_HOST_DEVICE U64 key_at(const IndexedParams& p, U32 place) {
  return read<U64>(global(p.keys + U64{place} * sizeof(U64)));
}

NDCOPY_HOST_DEVICE U32 position_in(U64 key) {
  return static_cast<U32>(key) % (1U << position_bits);
}

/// Sets the addresses from which the axes of a unit count. The unit must not be past the end.
NDCOPY_HOST_DEVICE void find_arrays(const IndexedParams& p, U32 unit, U64& dst, U64& src) {
  dst = p.dst;
  src = p.src;
  if (p.pairs == 0) return;
  const U64 pair = p.units_per_pair.quotient(unit);
  const auto addresses = read<PairAddresses>(global(p.pairs + pair * sizeof(PairAddresses)));
  dst += addresses.dst;
  src += addresses.src;
}

NDCOPY_HOST_DEVICE bool is_in_range(const IndexArray& indices, I64 index) {
  return static_cast<U64>(index) < static_cast<U64>(indices.limit);
}

NDCOPY_HOST_DEVICE bool is_padding(const IndexArray& indices, I64 index) {
  return indices.skips_negative && index < 0;
}

/// Advances the addresses by the indices `to` and `from`. If one is out of range, this returns
/// false, and reports it unless it is padding.
NDCOPY_HOST_DEVICE bool apply_indices(const IndexedParams& p, I64 to, I64 from, U64& dst,
                                      U64& src) {
  const bool to_fits = is_in_range(p.dst_indices, to);
  const bool from_fits = is_in_range(p.src_indices, from);
  if (!to_fits && !is_padding(p.dst_indices, to)) write(global(p.fault), to);
  if (!from_fits && !is_padding(p.src_indices, from)) write(global(p.fault + sizeof(I64)), from);
  dst += static_cast<U64>(to) * static_cast<U64>(p.dst_indices.stride);
  src += static_cast<U64>(from) * static_cast<U64>(p.src_indices.stride);
  return to_fits && from_fits;
}

struct IndexedMoveKernel {
  using Params = IndexedParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    for_each_unit<loads_per_thread>(block, p.count, [&](U32 first) { move_some(p, first); });
  }

 private:
  static NDCOPY_HOST_DEVICE void move_some(const Params& p, U32 first) {
    constexpr U32 n = loads_per_thread;
    U32 unit[n];
    I64 to[n];
    I64 from[n];
    U64 dst[n];
    U64 src[n];
    bool wanted[n];
    NDCOPY_UNROLL
    for (U32 u = 0; u < n; ++u) {
      unit[u] = first + u * block_threads;
      wanted[u] = unit[u] < p.count;
      // For a unit past the end the position wraps around, so reading its index is still safe.
      const U32 position = position_of(p, unit[u]);
      to[u] = index_at(p.dst_indices, position);
      from[u] = index_at(p.src_indices, position);
      find_arrays(p, wanted[u] ? unit[u] : 0, dst[u], src[u]);
    }
    walk(p.axes, p.rank, unit, dst, src);
    NDCOPY_UNROLL
    for (U32 u = 0; u < n; ++u)
      wanted[u] = apply_indices(p, to[u], from[u], dst[u], src[u]) && wanted[u];
    if (p.words == 1) return move_units(p.width, dst, src, wanted);
    if (p.width == 8) return move_spread<8>(p, first, dst, src, wanted);
    if (p.width == 4) return move_spread<4>(p, first, dst, src, wanted);
    if (p.width == 2) return move_spread<2>(p, first, dst, src, wanted);
    move_spread<1>(p, first, dst, src, wanted);
  }

  template <int Bytes, U32 N>
  static NDCOPY_HOST_DEVICE void move_spread(const Params& p, U32 first, const U64 (&dst)[N],
                                             const U64 (&src)[N], const bool (&wanted)[N]) {
    constexpr U32 words = narrow_words<Bytes>;
    const U64 apart = U64{p.axes[0].extent.divisor} * Bytes;
    Bits<Bytes> values[N][words] = {};
    bool whole[N];
    NDCOPY_UNROLL
    for (U32 u = 0; u < N; ++u) {
      U32 unit = first + u * block_threads;
      whole[u] = p.axes[0].extent.peel(unit) < p.whole_units;
      NDCOPY_UNROLL
      for (U32 k = 0; k < words; ++k) {
        if (wanted[u] && (k + 1 < words || whole[u]))
          values[u][k] = read<Bits<Bytes>>(global(src[u] + k * apart));
      }
    }
    NDCOPY_UNROLL
    for (U32 u = 0; u < N; ++u) {
      NDCOPY_UNROLL
      for (U32 k = 0; k < words; ++k) {
        if (wanted[u] && (k + 1 < words || whole[u]))
          write_global(dst[u] + k * apart, values[u][k]);
      }
    }
  }

  template <int Bytes>
  static constexpr U32 narrow_words = narrow_words_per_unit(Bytes);
};

struct IndexedGenericKernel {
  using Params = IndexedParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    for_each_unit<1>(block, p.count, [&](U32 unit) { apply_run(p, unit); });
  }

 private:
  static NDCOPY_HOST_DEVICE void apply_run(const Params& p, U32 unit) {
    const U32 place = position_of(p, unit);
    // If the updates need no order, each position forms a run by itself.
    const auto key_or_zero = [&](U32 i) { return p.in_order ? key_at(p, i) : 0; };
    const U64 run = key_or_zero(place) >> position_bits;
    if (p.in_order && place > 0 && key_at(p, place - 1) >> position_bits == run) return;
    const U32 end = p.in_order ? p.positions.divisor : place + 1;
    NDCOPY_NO_UNROLL
    for (U32 i = place; i < end; ++i) {
      const U64 key = key_or_zero(i);
      if (key >> position_bits != run) break;
      const U32 position = p.in_order ? position_in(key) : i;
      U32 index[1] = {unit + (position - place) * p.inner.divisor};
      U64 dst[1];
      U64 src[1];
      find_arrays(p, unit, dst[0], src[0]);
      walk(p.axes, p.rank, index, dst, src);
      if (apply_indices(p, index_at(p.dst_indices, position), index_at(p.src_indices, position),
                        dst[0], src[0])) {
        apply_generic(p.op, global(dst[0]), global(src[0]));
      }
    }
  }
};

}  // namespace ndcopy::detail
