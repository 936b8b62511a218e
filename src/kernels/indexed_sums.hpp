// The kernels for indexed copies that combine aligned numbers of one type. indexed.hpp explains
// positions, keys and runs.
//
// The updates of a run must be applied in order, but only their arithmetic is serial, so a thread
// keeps its sums in registers and has many loads in flight. The first thread of a short run fetches
// a term for each word of its unit at a time. In a long run, each word has a thread of its own,
// which fetches many terms at a time.
#pragma once

#include "kernels/atomics.hpp"
#include "kernels/indexed.hpp"

namespace ndcopy::detail {

template <class T>
class SumUnit {
 public:
  NDCOPY_HOST_DEVICE SumUnit(const IndexedParams& p, U32 unit)
      : p_(p), place_(position_of(p, unit)) {
    U32 rest = p.below_row.quotient(unit);
    words_ = p.row.peel(rest) < p.whole_units ? p.words : p.words - 1;
    U32 index[1] = {unit};
    U64 dst[1];
    U64 src[1];
    find_arrays(p, unit, dst[0], src[0]);
    walk(p.axes, p.rank, index, dst, src);
    dst_ = dst[0];
    src_ = src[0] - place_ * static_cast<U64>(p.src_step);
  }

  /// Applies the update of the unit's own position.
  NDCOPY_HOST_DEVICE void update() const {
    // The terms are read before the destination's index, so that both loads are in flight together.
    const I64 from = index_at(p_.src_indices, place_);
    U64 src = src_ + place_ * static_cast<U64>(p_.src_step);
    Words terms = {};
    if (is_in_range(p_.src_indices, from))
      read_words(src + from * static_cast<U64>(p_.src_indices.stride), p_.src_apart, terms);
    U64 dst = dst_;
    if (!apply_indices(p_, index_at(p_.dst_indices, place_), from, dst, src)) return;
    Combination how = p_.op.combination;
    how.reads_dst = how.reads_dst && !p_.atomically;
    Words sums = {};
    if (how.reads_dst) read_words(dst, p_.dst_apart, sums);
    add_words(how, terms, sums);
    if constexpr (adds_atomically<T>) {
      if (p_.atomically) {
        return for_each_word([&](U32 k) {
          const U64 address = dst + k * p_.dst_apart;
          add_atomically(address, sums[k], may_add_to_pair(address));
        });
      }
    }
    write_words(dst, sums);
  }

  /// Does the unit's part of the run that its place among the sorted keys belongs to.
  NDCOPY_HOST_DEVICE void sum_in_order() const {
    const U64 key = key_at(p_, place_);
    const U64 run = key >> position_bits;
    U64 dst = dst_;
    if (run >= static_cast<U64>(p_.dst_indices.limit)) {
      U64 unused = 0;  // The index is only reported.
      find_term(position_in(key), index_at(p_.dst_indices, position_in(key)), dst, unused);
      return;
    }
    U32 first = place_;
    NDCOPY_NO_UNROLL
    while (first > 0 && place_ - first < words_ && is_in_run(first - 1, run)) --first;
    const U32 word = place_ - first;
    dst += run * static_cast<U64>(p_.dst_indices.stride);
    if (!is_in_run(first + p_.words - 1, run)) {
      if (word == 0) sum_short_run(run, dst);
    } else if (word < words_) {
      sum_long_run(run, first, dst + word * p_.dst_apart, word * p_.src_apart);
    }
  }

 private:
  static constexpr U32 max_words = summed_words_per_unit(sizeof(T));
  using Words = T[max_words];

  [[nodiscard]] NDCOPY_HOST_DEVICE bool is_in_run(U32 place, U64 run) const {
    return place < p_.positions.divisor && key_at(p_, place) >> position_bits == run;
  }

  /// Whether the 16-bit float at `address` shares its aligned word with another element of the
  /// destination, whose bits an addition of -0 leaves as they are. A NaN would lose its payload.
  [[nodiscard]] NDCOPY_HOST_DEVICE bool may_add_to_pair([[maybe_unused]] U64 address) const {
    if constexpr (is_half<T>) {
      if (p_.has_whole_words) return true;
      const U64 other = address ^ sizeof(T);
      if (other - p_.dst >= p_.dense_bytes) return false;
      const auto value = convert<float>(read<T>(global(other)));
      return value == value;  // NOLINT(misc-redundant-expression): only a NaN differs from itself
    } else {
      return false;
    }
  }

  /// Finds a position's term, and advances `dst` by the index `to`. Returns whether both indices
  /// are in range.
  NDCOPY_HOST_DEVICE bool find_term(U32 position, I64 to, U64& dst, U64& src) const {
    src = src_ + position * static_cast<U64>(p_.src_step);
    return apply_indices(p_, to, index_at(p_.src_indices, position), dst, src);
  }

  template <class Work>
  NDCOPY_HOST_DEVICE void for_each_word(Work work) const {
    NDCOPY_UNROLL
    for (U32 k = 0; k < max_words; ++k) {
      if (k < words_) work(k);
    }
  }

  NDCOPY_HOST_DEVICE void read_words(U64 address, I64 apart, Words& words) const {
    for_each_word([&](U32 k) { words[k] = read<T>(global(address + k * apart)); });
  }

  NDCOPY_HOST_DEVICE void write_words(U64 dst, const Words& words) const {
    for_each_word([&](U32 k) { write_global(dst + k * p_.dst_apart, words[k]); });
  }

  static NDCOPY_HOST_DEVICE void add_words(const Combination& how, const Words& terms,
                                           Words& sums) {
    NDCOPY_UNROLL
    for (U32 k = 0; k < max_words; ++k) sums[k] = Combine<T>::apply(how, terms[k], sums[k]);
  }

  NDCOPY_HOST_DEVICE void sum_short_run(U64 run, U64 dst) const {
    Words sums = {};
    read_words(dst, p_.dst_apart, sums);
    NDCOPY_NO_UNROLL
    for (U32 place = place_; is_in_run(place, run); ++place) {
      U64 src = 0;
      if (!find_term(position_in(key_at(p_, place)), 0, dst, src)) continue;
      Words terms = {};
      read_words(src, p_.src_apart, terms);
      add_words(p_.op.combination, terms, sums);
    }
    write_words(dst, sums);
  }

  /// `shift` is the offset of the thread's word within each term.
  NDCOPY_HOST_DEVICE void sum_long_run(U64 run, U32 first, U64 dst, U64 shift) const {
    // Most runs end soon, so the first step fetches few terms. So do all that follow indices.
    constexpr U32 few = 4;
    constexpr U32 many = sizeof(T) <= 4 ? 32 : 128 / sizeof(T);
    T sum = read<T>(global(dst));
    bool goes_on = true;
    NDCOPY_NO_UNROLL
    do {
      goes_on = add_terms<few, true>(run, first, shift, sum);
    } while (goes_on && p_.src_indices.width != 0);
    NDCOPY_NO_UNROLL
    while (goes_on) goes_on = add_terms<many, false>(run, first, shift, sum);
    write_global(dst, sum);
  }

  /// Adds those of the `N` places from `first` that belong to the run, and advances `first`.
  /// Returns whether all did.
  template <U32 N, bool MayHaveSourceIndices>
  NDCOPY_HOST_DEVICE bool add_terms(U64 run, U32& first, U64 shift, T& sum) const {
    // No key's load depends on a branch, so that all are in flight together.
    const U32 last = p_.positions.divisor - 1;
    U32 position[N];
    U32 count = 0;
    NDCOPY_UNROLL
    for (U32 u = 0; u < N; ++u) {
      const U64 key = key_at(p_, first + u < last ? first + u : last);
      count += first + u <= last && key >> position_bits == run ? 1 : 0;
      position[u] = position_in(key);
    }
    T terms[N] = {};
    bool wanted[N];
    NDCOPY_UNROLL
    for (U32 u = 0; u < N; ++u) {
      U64 unused = 0;
      U64 src = src_ + position[u] * static_cast<U64>(p_.src_step);
      wanted[u] = u < count && (!MayHaveSourceIndices || find_term(position[u], 0, unused, src));
      if (wanted[u]) terms[u] = read<T>(global(src + shift));
    }
    NDCOPY_UNROLL
    for (U32 u = 0; u < N; ++u) {
      const T next = Combine<T>::apply(p_.op.combination, terms[u], sum);
      // Choosing between the variables themselves would put complex ones in an AMD GPU's memory.
      sum = wanted[u] ? T{next} : T{sum};
    }
    first += N;
    return count == N;
  }

  const IndexedParams& p_;
  U32 place_;  // This is the unit's position, or its place among the sorted keys.
  U32 words_;
  U64 dst_;  // These two are the addresses for position 0 and indices of 0.
  U64 src_;
};

/// Sums in order have a kernel of their own, because their registers would leave other updates too
/// few threads.
template <bool InOrder>
struct IndexedSumKernel {
  using Params = IndexedParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    visit_kind(p.op.dst, [&](auto tag) {
      using T = typename decltype(tag)::Type;
      if constexpr (!is_same<T, Bool8> && !is_float8<T>) {
        for_each_unit<1>(block, p.count, [&](U32 number) {
          const SumUnit<T> unit{p, number};
          InOrder ? unit.sum_in_order() : unit.update();
        });
      }
    });
  }
};

}  // namespace ndcopy::detail
