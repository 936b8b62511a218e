// Element types in kernels: which of them are numbers, and how they convert.
#pragma once

#include "ndcopy/device/detail/platform.cuh"

struct __half;          // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct __nv_bfloat16;   // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct __hip_bfloat16;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct hip_bfloat16;    // NOLINT(readability-identifier-naming)

namespace ndcopy::device {
namespace detail {

/// The bytes of a `T`, padding included.
template <class T>
struct alignas(T) Record {
  using Word = Unsigned<smaller<int>(alignof(T), 8)>;
  Word words[sizeof(T) / sizeof(Word)];
};

template <class T>
inline constexpr bool is_integer = is_one_of<T, char, signed char, U8, short, U16, int, U32, long,
                                             unsigned long, I64, U64, wchar_t, char16_t, char32_t>;

template <class T, class = void>
struct Storage
    : scalar::Tag<
          If<is_integer<T> || scalar::is_native_float<T> || scalar::is_half<T>, T, Record<T>>> {};
template <>
struct Storage<bool> : scalar::Tag<scalar::Bool8> {};
template <>
struct Storage<__half> : scalar::Tag<Float16> {};
template <>
struct Storage<__nv_bfloat16> : scalar::Tag<BFloat16> {};
template <>
struct Storage<__hip_bfloat16> : scalar::Tag<BFloat16> {};
template <>
struct Storage<hip_bfloat16> : scalar::Tag<BFloat16> {};
// std::complex and its look-alikes in libcu++, Thrust and Kokkos.
template <class T>
struct Storage<T, Void<typename T::value_type, decltype(instance<const T>().real()),
                       decltype(instance<const T>().imag())>> {
  using Part = typename T::value_type;
  using Type = If<scalar::is_native_float<Part> && sizeof(T) == 2 * sizeof(Part),
                  scalar::Complex<Part>, Record<T>>;
};

/// The type of `ndcopy/detail/scalar.hpp` that has the bits of a `T`, or else a `Record`.
template <class T>
using Stored = typename Storage<Mutable<T>>::Type;

template <class T>
inline constexpr bool is_record = is_same<Stored<T>, Record<Mutable<T>>>;
template <class T>
inline constexpr bool is_complex = scalar::is_complex<Stored<T>>;

template <class T>
NDCOPY_HOST_DEVICE T from_stored(const Stored<T>& value) {
  if constexpr (is_same<T, bool>) {
    return value.byte != 0;
  } else {
    return scalar::bit_cast<T>(value);
  }
}

/// Whether `From` converts to `To`. If not, compilation fails with one message.
template <class To, class From>
NDCOPY_HOST_DEVICE constexpr bool check_conversion() {
  if constexpr ((is_record<To> || is_record<From>) && !is_same<Mutable<To>, Mutable<From>>) {
    static_assert(never<To, From>,
                  "ndcopy: a record converts to no other type; give both sides one element type, "
                  "or use transform with a functor that converts");
    return false;
  } else if constexpr (is_complex<From> && !is_complex<To>) {
    static_assert(never<To, From>,
                  "ndcopy: complex does not convert to real; use transform with a functor that "
                  "returns the real part or the magnitude");
    return false;
  } else {
    return true;
  }
}

/// The stored type of the two parts of a record that is a complex number, such as a pair of halves.
/// It is `void` for every other type.
template <class T, class = void>
struct RecordPart : scalar::Tag<void> {};
template <class T>
struct RecordPart<T, Void<typename T::value_type, decltype(instance<const T>().real()),
                          decltype(instance<const T>().imag())>>
    : scalar::Tag<If<is_record<T> && sizeof(T) == 2 * sizeof(typename T::value_type),
                     Stored<typename T::value_type>, void>> {};

template <class T>
using PartOfRecord = typename RecordPart<Mutable<T>>::Type;

template <class T>
inline constexpr bool is_complex_record = !is_same<PartOfRecord<T>, void>;

/// Whether `conjugate_if` can change an element of this type.
template <class T>
inline constexpr bool is_conjugable =
    is_complex<T> || scalar::is_half<PartOfRecord<T>> || is_integer<PartOfRecord<T>>;

/// `value` as it lies in the memory of a view that may be conjugated, or the reverse.
template <class T>
NDCOPY_HOST_DEVICE T conjugate_if(bool conjugated, T value) {
  return conjugated ? scalar::conjugate(value) : value;
}

/// This works on the record's bits, because the functions of `T` may not run on a device.
template <class T>
NDCOPY_HOST_DEVICE Record<T> conjugate_if(bool conjugated, Record<T> value) {
  if constexpr (is_conjugable<T>) {
    using Parts = scalar::Complex<PartOfRecord<T>>;
    return scalar::bit_cast<Record<T>>(conjugate_if(conjugated, scalar::bit_cast<Parts>(value)));
  } else {
    return value;
  }
}

}  // namespace detail

/// The type to compute in: `float` for the 16-bit floats, and otherwise `T`.
template <class T>
using Promoted = detail::If<detail::scalar::is_half<detail::Stored<T>>, float, detail::Mutable<T>>;

/// Converts by the library's rules, as in `convert<__half>(42)`.
template <class To, class From>
NDCOPY_HOST_DEVICE To convert(const From& value) {
  if constexpr (detail::check_conversion<To, From>()) {
    return detail::from_stored<To>(detail::scalar::convert<detail::Stored<To>>(
        detail::scalar::bit_cast<detail::Stored<From>>(value)));
  } else {
    return To{};
  }
}

/// The same value as a type that mixes with plain scalars and that `exp` and its kin accept.
template <class T>
NDCOPY_HOST_DEVICE Promoted<T> promote(const T& value) {
  return device::convert<Promoted<T>>(value);
}

}  // namespace ndcopy::device
