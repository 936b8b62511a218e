// Defines the host's vector loops. Highway compiles this file once for each instruction set.
#include "host/simd.hpp"

#include <algorithm>
#include <cstring>

// SVE's vectors cannot be the elements of an array, which the transpositions need. A processor with
// SVE also has NEON, and uses that.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come before Highway's other headers.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ndcopy::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

const uint8_t* octets(const std::byte* data) { return reinterpret_cast<const uint8_t*>(data); }
uint8_t* octets(std::byte* data) { return reinterpret_cast<uint8_t*>(data); }

template <bool Interleaves>
void stream(std::byte* dst, const std::byte* src, int64_t bytes) {
  const hn::CappedTag<uint8_t, cache_line> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const int64_t head = std::min(bytes, bytes_to_line(address_of(dst)));
  if (head != 0) std::memcpy(dst, src, static_cast<size_t>(head));
  const int64_t lines = (bytes - head) / cache_line;
  for (int64_t turn = 0; turn < lines; ++turn) {
    const int64_t line =
        head +
        (Interleaves ? interleaved(turn, lines, page_bytes / cache_line) : turn) * cache_line;
    if (line + page_group_bytes < bytes) prefetch_line(address_of(src + line + page_group_bytes));
    for (int64_t at = line; at < line + cache_line; at += lanes) {
      hn::Stream(hn::LoadU(d, octets(src + at)), d, octets(dst + at));
    }
  }
  const int64_t done = head + lines * cache_line;
  if (done != bytes) std::memcpy(dst + done, src + done, static_cast<size_t>(bytes - done));
}

void finish_streaming() { hwy::FlushStream(); }

#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE || HWY_TARGET == HWY_SVE_256 || \
    HWY_TARGET == HWY_SVE2_128

constexpr bool has_vector_transpositions = false;

// On these targets vectors cannot be the elements of an array, so the loops are scalar.
template <int Width>
void transpose(std::byte* dst, const std::byte* src, const Transposition& m) {
  for (int64_t row = 0; row < m.rows; ++row) {
    for (int64_t column = 0; column < m.columns; ++column) {
      std::memcpy(dst + m.column_offsets[column] + row * Width,
                  src + m.row_offsets[row] + column * Width, Width);
    }
  }
}

struct PrefetchingStore;
struct StreamingStore;

template <int Width, class Store>
void transpose_ahead(std::byte* dst, const std::byte* src, const Transposition& m,
                     Lookahead& /*ahead*/) {
  transpose<Width>(dst, src, m);
}

void shuffle(std::byte* dst, const std::byte* src, const Shuffle& s, Repeat repeat) {
  for (int64_t i = 0; i < repeat.count; ++i) {
    for (int term = 0; term < s.terms; ++term) {
      for (int at = 0; at < 16; ++at) {
        const U8 pick = s.picks[term][at];
        if (pick == Shuffle::nothing) continue;
        dst[i * repeat.dst_step + s.dst_offset + at] =
            src[i * repeat.src_step + s.src_offsets[term] + pick];
      }
    }
  }
}

#else

constexpr bool has_vector_transpositions = HWY_TARGET != HWY_EMU128;

/// Stores each 16-byte block of `v` in its own column; those are `Step` columns apart.
template <int Step, class D>
HWY_INLINE void store_blocks(D d, hn::Vec<D> v, std::byte* dst, const int64_t* columns) {
  if constexpr (hn::MaxLanes(D{}) == 16) {
    hn::StoreU(v, d, octets(dst + *columns));
  } else {
    const hn::Half<D> half;
    store_blocks<Step>(half, hn::LowerHalf(half, v), dst, columns);
    store_blocks<Step>(half, hn::UpperHalf(half, v), dst, columns + hn::MaxLanes(D{}) / 32 * Step);
  }
}

/// Fills each 16-byte block from its own row; those are `Step` rows apart.
template <int Step, class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* src, const int64_t* rows) {
  if constexpr (hn::MaxLanes(D{}) == 16) {
    return hn::LoadU(d, octets(src + *rows));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks<Step>(half, src, rows + hn::MaxLanes(D{}) / 32 * Step),
                       load_blocks<Step>(half, src, rows));
  }
}

/// Transposes the squares in each 16-byte block of n rows. Interleaving row i with row i + n/2,
/// log2(n) times over, leaves the columns in order.
template <int Width, class D>
HWY_INLINE void transpose_in_registers(D d, hn::Vec<D> (&v)[16 / Width]) {
  constexpr int n = 16 / Width;
  if constexpr (n > 1) {
    const hn::Repartition<hwy::UnsignedFromSize<Width>, D> wide;
#pragma GCC unroll 4
    for (int round = 1; round < n; round *= 2) {
      hn::Vec<D> next[n];
#pragma GCC unroll 8
      for (int i = 0; i < n / 2; ++i) {
        const auto a = hn::BitCast(wide, v[i]);
        const auto b = hn::BitCast(wide, v[i + n / 2]);
        next[2 * i] = hn::BitCast(d, hn::InterleaveLower(wide, a, b));
        next[2 * i + 1] = hn::BitCast(d, hn::InterleaveUpper(wide, a, b));
      }
#pragma GCC unroll 16
      for (int i = 0; i < n; ++i) v[i] = next[i];
    }
  }
}

template <int Width, class D>
HWY_INLINE void transpose_squares(D d, std::byte* dst, const std::byte* src, const int64_t* rows,
                                  const int64_t* columns) {
  constexpr int n = 16 / Width;
  hn::Vec<D> v[n];
#pragma GCC unroll 16
  for (int i = 0; i < n; ++i) v[i] = hn::LoadU(d, octets(src + rows[i]));
  transpose_in_registers<Width>(d, v);
#pragma GCC unroll 16
  for (int i = 0; i < n; ++i) store_blocks<n>(d, v[i], dst, columns + i);
}

/// Transposes with vectors of type `D`. The last step along each side overlaps the one before it.
template <int Width, class D>
void transpose_with(D d, std::byte* dst, const std::byte* src, const Transposition m) {
  constexpr int64_t high = 16 / Width;
  constexpr auto wide = static_cast<int64_t>(hn::MaxLanes(D{})) / Width;
  if constexpr (wide > high) {
    if (m.columns < wide) return transpose_with<Width>(hn::Half<D>{}, dst, src, m);
  }
  for (int64_t r = 0; r < m.rows; r += high) {
    const int64_t row = std::min(r, m.rows - high);
    for (int64_t c = 0; c < m.columns; c += wide) {
      const int64_t column = std::min(c, m.columns - wide);
      transpose_squares<Width>(d, dst + row * Width, src + column * Width, m.row_offsets + row,
                               m.column_offsets + column);
    }
  }
}

/// Assembles a cache line's bytes of each column in registers, and passes them to `store` part by
/// part. The last step along each side overlaps the one before it.
template <int Width, class Store>
HWY_INLINE void transpose_lines(std::byte* dst, const std::byte* src, const Transposition m,
                                Store& store) {
  const hn::CappedTag<uint8_t, cache_line> d;
  constexpr int n = 16 / Width;
  constexpr int64_t bytes = hn::MaxLanes(d);
  constexpr int64_t parts = cache_line / bytes;
  for (int64_t c = 0; c < m.columns; c += n) {
    const int64_t column = std::min(c, m.columns - n);
    for (int64_t r = 0; r < m.rows; r += cache_line / Width) {
      const int64_t row = std::min(r, m.rows - cache_line / Width);
      // The parts of a streamed line must be stored one right after another, or the line may go to
      // memory half full.
      hn::Vec<decltype(d)> v[parts][n];
      for (int64_t part = 0; part < parts; ++part) {
        const int64_t* const rows = m.row_offsets + row + part * bytes / Width;
#pragma GCC unroll 16
        for (int i = 0; i < n; ++i) v[part][i] = load_blocks<n>(d, src + column * Width, rows + i);
        transpose_in_registers<Width>(d, v[part]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < n; ++i) {
        uint8_t* const line = octets(dst + m.column_offsets[column + i] + row * Width);
        store.prefetch(dst + row * Width, m.column_offsets, column + i + n);
        for (int64_t part = 0; part < parts; ++part) store(d, v[part][i], line + part * bytes);
      }
    }
  }
}

// Before each line, a store's `prefetch` is told the place of that line in a later column.
struct PlainStore {
  HWY_INLINE void prefetch(const std::byte* /*row*/, const int64_t* /*column_offsets*/,
                           int64_t /*column*/) const {}
  template <class D>
  HWY_INLINE void operator()(D d, hn::Vec<D> v, uint8_t* to) const {
    hn::StoreU(v, d, to);
  }
};

struct PrefetchingStore : PlainStore {
  explicit PrefetchingStore(const Lookahead& source) : ahead(source) {}
  HWY_INLINE void prefetch(const std::byte* row, const int64_t* column_offsets, int64_t column) {
    ahead.step();
    prefetch_near(address_of(row) + column_offsets[column] + cache_line - 1);
  }
  Lookahead ahead;  // This is a copy, so that the compiler knows that the stores cannot change it.
};

struct StreamingStore {
  HWY_INLINE void prefetch(const std::byte* /*row*/, const int64_t* /*column_offsets*/,
                           int64_t /*column*/) {
    ahead.step();
  }
  template <class D>
  HWY_INLINE void operator()(D d, hn::Vec<D> v, uint8_t* to) const {
    hn::Stream(v, d, to);
  }
  Lookahead ahead;
};

template <int Width, class Store>
void transpose_ahead(std::byte* dst, const std::byte* src, const Transposition& matrix,
                     Lookahead& ahead) {
  Store store{ahead};
  transpose_lines<Width>(dst, src, matrix, store);
  ahead = store.ahead;
}

template <int Width>
void transpose(std::byte* dst, const std::byte* src, const Transposition& matrix) {
  PlainStore store;
  if (matrix.rows * Width >= cache_line) return transpose_lines<Width>(dst, src, matrix, store);
  transpose_with<Width>(hn::CappedTag<uint8_t, cache_line>{}, dst, src, matrix);
}

template <int Terms = 1>
void shuffle_with(std::byte* dst, const std::byte* src, const Shuffle& s, Repeat repeat) {
  if constexpr (Terms < Shuffle::max_terms) {
    if (s.terms > Terms) return shuffle_with<Terms + 1>(dst, src, s, repeat);
  }
  const hn::Full128<uint8_t> d;
  hn::Vec<decltype(d)> picks[Terms];
  const uint8_t* from[Terms];
  for (int term = 0; term < Terms; ++term) {
    picks[term] = hn::LoadU(d, s.picks[term].data());
    from[term] = octets(src + s.src_offsets[term]);
  }
  uint8_t* const to = octets(dst + s.dst_offset);
#pragma GCC unroll 2
  for (int64_t i = 0; i < repeat.count; ++i) {
    auto result = hn::Zero(d);
#pragma GCC unroll 8
    for (int term = 0; term < Terms; ++term) {
      const auto loaded = hn::LoadU(d, from[term] + i * repeat.src_step);
      result = hn::Or(result, hn::TableLookupBytesOr0(loaded, picks[term]));
    }
    hn::StoreU(result, d, to + i * repeat.dst_step);
  }
}

void shuffle(std::byte* dst, const std::byte* src, const Shuffle& s, Repeat repeat) {
  shuffle_with(dst, src, s, repeat);
}

#endif

/// Stores whole aligned vectors between a first and a last one that overlap them.
void fill(std::byte* dst, const std::byte* pattern, int64_t bytes) {
  const hn::CappedTag<uint8_t, cache_line> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  // The compiler keeps a local copy in registers.
  alignas(cache_line) uint8_t line[cache_line];
  std::memcpy(line, pattern, cache_line);
  std::memcpy(dst, line, cache_line);
  const int64_t head = bytes_to_line(address_of(dst));
  for (int64_t at = head; at < bytes - cache_line; at += cache_line) {
    for (int64_t part = 0; part < cache_line; part += lanes) {
      hn::Store(hn::Load(d, line + part), d, octets(dst + at + part));
    }
  }
  std::memcpy(dst + bytes - cache_line, line, cache_line);
}

template <class Store>
constexpr SimdLoops::Transpositions transpositions_with{
    transpose_ahead<1, Store>, transpose_ahead<2, Store>, transpose_ahead<4, Store>,
    transpose_ahead<8, Store>, transpose_ahead<16, Store>};

SimdLoops make_loops() {
  // On AMD's cores a load waits for a streamed store to the same offset in another page.
  return {.stream = is_amd_core() ? stream<false> : stream<true>,
          .finish_streaming = finish_streaming,
          .transpose = {transpose<1>, transpose<2>, transpose<4>, transpose<8>, transpose<16>},
          .prefetch_and_transpose = transpositions_with<PrefetchingStore>,
          .stream_transposed = transpositions_with<StreamingStore>,
          .shuffle = shuffle,
          .fill = fill,
          .instruction_set = has_vector_transpositions ? hwy::TargetName(HWY_TARGET) : "scalar"};
}

}  // namespace
}  // namespace ndcopy::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndcopy::detail {

HWY_EXPORT(make_loops);

const SimdLoops& simd_loops() {
  static const SimdLoops loops = HWY_DYNAMIC_DISPATCH(make_loops)();
  return loops;
}

}  // namespace ndcopy::detail
#endif
