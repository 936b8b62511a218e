// Element types, and how C++ types map to them.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "ndcopy/detail/scalar.hpp"
#include "ndcopy/export.hpp"

// The number types of CUDA and HIP are recognised by name, so that neither's header is needed.
struct __half;          // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct __nv_bfloat16;   // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct __hip_bfloat16;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct hip_bfloat16;    // NOLINT(readability-identifier-naming)

namespace ndcopy {

/// An element type. It is either a number, which converts to other numbers, or a *record* of some
/// size, which is copied bit for bit.
class DType {
 public:
  /// Makes the type of a kind. `Kind::record` gives a record of one byte.
  constexpr DType(Kind kind) noexcept : size_(size_of(kind)), kind_(kind) {}

  /// Returns the record type of this size. A view refuses a record of 0 bytes.
  static constexpr DType record(std::uint32_t bytes) noexcept {
    DType result{Kind::record};
    result.size_ = bytes;
    return result;
  }

  /// Returns a record type that is known to hold a complex number, such as a pair of halves. It is
  /// copied like any record of its size and compares equal to one, but a copy that would have to
  /// conjugate it is refused with `unsupported_conversion`.
  static constexpr DType complex_record(std::uint32_t bytes) noexcept {
    DType result = record(bytes);
    result.kind_ = complex_record_kind;
    return result;
  }

  /// Parses "bool", "i8" to "u64", "f8e4m3fn", "f8e5m2", "f16", "bf16", "f32", "f64", "c64",
  /// "c128", or "b12" for a record of 12 bytes. Throws `invalid_argument` for anything else.
  NDCOPY_API static DType parse(std::string_view name);

  [[nodiscard]] constexpr Kind kind() const noexcept {
    return is_complex_record() ? Kind::record : kind_;
  }
  [[nodiscard]] constexpr std::int64_t size() const noexcept { return size_; }
  [[nodiscard]] constexpr bool is_complex() const noexcept {
    return kind_ == Kind::c64 || kind_ == Kind::c128;
  }
  [[nodiscard]] constexpr bool is_complex_record() const noexcept {
    return kind_ == complex_record_kind;
  }

  /// Returns the name that `parse` accepts.
  [[nodiscard]] NDCOPY_API std::string name() const;

  friend constexpr bool operator==(DType a, DType b) noexcept {
    return a.kind() == b.kind() && a.size_ == b.size_;
  }

 private:
  /// A complex record is marked in `kind_`, because programs leave the padding of a `DType`
  /// uninitialised.
  static constexpr Kind complex_record_kind{0xff};

  static constexpr std::uint32_t size_of(Kind kind) noexcept {
    switch (kind) {
      case Kind::i16:
      case Kind::u16:
      case Kind::f16:
      case Kind::bf16: return 2;
      case Kind::i32:
      case Kind::u32:
      case Kind::f32: return 4;
      case Kind::i64:
      case Kind::u64:
      case Kind::f64:
      case Kind::c64: return 8;
      case Kind::c128: return 16;
      default: return 1;
    }
  }

  std::uint32_t size_;
  Kind kind_;
};

/// Lists every kind that the library knows, other than `record`. `DType{kind}` gives the name and
/// size of each.
NDCOPY_API std::span<const Kind> all_number_kinds() noexcept;

namespace detail {

/// Matches std::complex and its look-alikes in libcu++, Thrust and Kokkos, whatever their parts.
template <class T>
concept ComplexLike = requires(const T& z) {
  requires sizeof(T) == 2 * sizeof(typename T::value_type);
  z.real();
  z.imag();
};

template <class T, class Part>
concept ComplexOf = ComplexLike<T> && std::is_same_v<typename T::value_type, Part>;

}  // namespace detail

/// Maps a C++ type to its `DType`. Specialise it to make a type of your own convert as a number;
/// any other trivially copyable type is a record.
template <class T>
struct dtype_traits {
  static_assert(std::is_trivially_copyable_v<T>, "ndcopy moves trivially copyable types only");

  static constexpr DType value = [] {
    if constexpr (std::is_same_v<T, bool>) {
      return DType{Kind::boolean};
    } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
      constexpr bool sign = std::is_signed_v<T>;
      if (sizeof(T) == 1) return DType{sign ? Kind::i8 : Kind::u8};
      if (sizeof(T) == 2) return DType{sign ? Kind::i16 : Kind::u16};
      if (sizeof(T) == 4) return DType{sign ? Kind::i32 : Kind::u32};
      return DType{sign ? Kind::i64 : Kind::u64};
    } else if constexpr (detail::ComplexLike<T>) {
      return DType::complex_record(sizeof(T));
    } else {
      return DType::record(sizeof(T));
    }
  }();
};

/// Derive a specialisation of `dtype_traits` from this to make a type the number of kind `K`.
template <Kind K>
struct NumberOfKind {
  static constexpr DType value{K};
};

template <>
struct dtype_traits<Float8E4M3FN> : NumberOfKind<Kind::f8e4m3fn> {};
template <>
struct dtype_traits<Float8E5M2> : NumberOfKind<Kind::f8e5m2> {};
template <>
struct dtype_traits<Float16> : NumberOfKind<Kind::f16> {};
template <>
struct dtype_traits<__half> : NumberOfKind<Kind::f16> {};
template <>
struct dtype_traits<BFloat16> : NumberOfKind<Kind::bf16> {};
template <>
struct dtype_traits<__nv_bfloat16> : NumberOfKind<Kind::bf16> {};
template <>
struct dtype_traits<__hip_bfloat16> : NumberOfKind<Kind::bf16> {};
template <>
struct dtype_traits<hip_bfloat16> : NumberOfKind<Kind::bf16> {};
template <>
struct dtype_traits<float> : NumberOfKind<Kind::f32> {};
template <>
struct dtype_traits<double> : NumberOfKind<Kind::f64> {};
// Before version 13, GCC defines the macro on ARM too, but has the type there only in C.
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && \
    (defined(__SSE2__) || defined(__clang__) || __GNUC__ >= 13)
template <>
struct dtype_traits<_Float16> : NumberOfKind<Kind::f16> {};
#endif

template <detail::ComplexOf<float> T>
struct dtype_traits<T> : NumberOfKind<Kind::c64> {};
template <detail::ComplexOf<double> T>
struct dtype_traits<T> : NumberOfKind<Kind::c128> {};

/// The element type of `T`.
template <class T>
inline constexpr DType dtype_of = dtype_traits<std::remove_cv_t<T>>::value;

}  // namespace ndcopy
