// What each call does to an element.
//
// An operation's `apply<D, S>(old, value)` gives the new value of a destination element of type
// `D` from a source element of type `S`. All three are in their stored forms.
#pragma once

#include "ndcopy/device/detail/atomic.cuh"

namespace ndcopy::device::detail {

struct Operation {
  static constexpr bool reads_source = true;
  static constexpr bool reads_destination = false;
  /// Equal types need not be unpacked.
  static constexpr bool keeps_bits = false;
  static constexpr bool is_atomic = false;
  static constexpr bool is_async = false;

  template <class D, class S>
  static NDCOPY_HOST_DEVICE constexpr bool check() {
    return check_conversion<D, S>();
  }
};

struct Move : Operation {
  static constexpr bool keeps_bits = true;

  template <class D, class S>
  [[nodiscard]] NDCOPY_DEVICE Stored<D> apply(Stored<D> /*old*/, Stored<S> value) const {
    return scalar::convert<Stored<D>>(value);
  }
};

/// A move from a source that holds `value` everywhere.
template <class T>
struct Fill : Move {
  static constexpr bool reads_source = false;
  Stored<T> value;
};

template <class Pipeline>
struct AsyncMove : Move {
  static constexpr bool is_async = true;
  Pipeline& pipeline;

  /// The pipeline's namespace supplies `cuda::memcpy_async`, which takes its width from the type.
  template <class Whole>
  NDCOPY_DEVICE void start(Whole* dst, const Whole* src) const {
    memcpy_async(dst, src, sizeof(Whole), pipeline);
  }
};

/// A stored `S` as the argument of a functor.
template <class Argument, class S>
NDCOPY_DEVICE Argument argument(const Stored<S>& value) {
  return from_stored<Argument>(scalar::convert<Stored<Argument>>(value));
}

/// A functor's result as a stored `D`.
template <class D, class Result>
NDCOPY_DEVICE Stored<D> outcome(const Result& result) {
  return scalar::bit_cast<Stored<D>>(device::convert<D>(result));
}

template <class Functor>
struct Transform : Operation {
  Functor& functor;

  template <class D, class S>
  static NDCOPY_HOST_DEVICE constexpr bool check() {
    return true;
  }

  template <class D, class S>
  [[nodiscard]] NDCOPY_DEVICE Stored<D> apply(Stored<D> /*old*/, Stored<S> value) const {
    return detail::outcome<D>(functor(argument<Promoted<S>, S>(value)));
  }
};

template <class Functor>
struct Accumulate : Operation {
  static constexpr bool reads_destination = true;
  Functor& functor;

  template <class D, class S>
  [[nodiscard]] NDCOPY_DEVICE Stored<D> apply(Stored<D> old, Stored<S> value) const {
    return detail::outcome<D>(
        functor(argument<Promoted<D>, D>(old), argument<Promoted<D>, S>(value)));
  }
};

template <class Functor>
struct AtomicAccumulate : Operation {
  static constexpr bool is_atomic = true;
  Accumulate<Functor> plain;

  template <class D, class S>
  static NDCOPY_HOST_DEVICE constexpr bool check() {
    if constexpr (!check_conversion<D, S>()) {
      return false;
    } else {
      constexpr bool possible =
          has_instruction<Functor, Stored<D>> || (sizeof(D) <= 8 && alignof(D) == sizeof(D));
      static_assert(
          possible,
          "ndcopy: an atomic update needs an element of at most 8 bytes that is aligned "
          "to its size, or a complex sum; give each element to one group and drop atomic");
      return possible;
    }
  }

  template <class D, class S>
  NDCOPY_DEVICE void update(D* element, Stored<S> value, bool conjugated) const {
    auto* const stored = reinterpret_cast<Stored<D>*>(element);
    const auto combine = [&](Stored<D> old) {
      return conjugate_if(conjugated,
                          plain.template apply<D, S>(conjugate_if(conjugated, old), value));
    };
    if (is_local(element)) {
      // Atomic instructions fault on local memory, which no other thread can reach.
      *stored = combine(*stored);
    } else if constexpr (has_instruction<Functor, Stored<D>>) {
      apply_instruction<Functor>(stored,
                                 conjugate_if(conjugated, scalar::convert<Stored<D>>(value)));
    } else {
      detail::update_atomically(stored, combine);
    }
  }
};

}  // namespace ndcopy::device::detail
