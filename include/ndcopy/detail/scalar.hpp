// The scalar types and their conversions, for the host and for GPU kernels alike.
//
// This file is C++17 and includes nothing, so that run-time compilers accept it. Every conversion
// to a float rounds once. Those that the hardware lacks pass through a double that is rounded to
// odd, which keeps the information that the one real rounding needs. On a CPU the results assume
// the default floating-point mode.
#pragma once

#if defined(__CUDACC__)
#define NDCOPY_HOST_DEVICE __host__ __device__ __forceinline__
#elif defined(__HIP__)
#define NDCOPY_HOST_DEVICE inline __attribute__((host, device, always_inline))
#else
#define NDCOPY_HOST_DEVICE inline __attribute__((always_inline))
#endif

namespace ndcopy {

/// The element types that convert into each other, and `record` for all that only move. Later
/// versions add types after `record`, so the order of the enumerators means nothing.
enum class Kind : unsigned char {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
  record,
  f8e4m3fn,
  f8e5m2
};

/// The bits of an IEEE binary16 number.
struct Float16 {
  unsigned short bits;
};

/// The bits of a bfloat16 number.
struct BFloat16 {
  unsigned short bits;
};

/// The bits of an 8-bit float with 3 bits of fraction. It reaches 448, and has no infinity.
struct Float8E4M3FN {
  unsigned char bits;
};

/// The bits of an 8-bit float with 2 bits of fraction. It is the upper half of a `Float16`.
struct Float8E5M2 {
  unsigned char bits;
};

namespace detail {

using U8 = unsigned char;
using U16 = unsigned short;
using U32 = unsigned int;
using U64 = unsigned long long;
using I64 = long long;

/// A stored truth value: any nonzero byte is true.
struct Bool8 {
  U8 byte;
};

template <class T>
struct Complex {
  T re;
  T im;
};

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;
template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<Complex<T>> = true;
template <class T>
inline constexpr bool is_half = is_same<T, Float16> || is_same<T, BFloat16>;
template <class T>
inline constexpr bool is_float8 = is_same<T, Float8E4M3FN> || is_same<T, Float8E5M2>;
template <class T>
inline constexpr bool is_native_float = is_same<T, float> || is_same<T, double>;

template <class To, class From>
NDCOPY_HOST_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#if defined(__CUDACC__)
  memcpy(static_cast<void*>(&to), &from, sizeof(To));
#else
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(To));
#endif
  return to;
}

NDCOPY_HOST_DEVICE float widen(BFloat16 value) { return bit_cast<float>(U32{value.bits} << 16); }

NDCOPY_HOST_DEVICE float widen(Float16 value) {
#if defined(__CUDA_ARCH__)
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#else
  const U32 sign = (value.bits & 0x8000U) << 16;
  const U32 magnitude = value.bits & 0x7fffU;
  const U32 subnormal = bit_cast<U32>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  const U32 bias = magnitude >= 0x7c00U ? 224U << 23 : 112U << 23;
  return bit_cast<float>(sign | (magnitude < 0x400U ? subnormal : (magnitude << 13) + bias));
#endif
}

NDCOPY_HOST_DEVICE float widen(Float8E5M2 value) {
  return widen(Float16{static_cast<U16>(value.bits << 8)});
}

NDCOPY_HOST_DEVICE float widen(Float8E4M3FN value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  U32 pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(U16{value.bits}));
  return widen(Float16{static_cast<U16>(pair)});
#else
  // The exponent's bias is 8 less than that of binary16, which the product makes up for.
  const U32 magnitude = value.bits & 0x7fU;
  const U32 half = (value.bits & 0x80U) << 8 | (magnitude == 0x7fU ? 0x7e00U : magnitude << 7);
  return widen(Float16{static_cast<U16>(half)}) * 256;
#endif
}

NDCOPY_HOST_DEVICE BFloat16 to_bfloat16(float value) {
  const U32 bits = bit_cast<U32>(value);
  const bool nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return {static_cast<U16>((nan ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16)};
}

NDCOPY_HOST_DEVICE Float16 to_float16(float value) {
#if defined(__CUDA_ARCH__)
  Float16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#else
  const U32 bits = bit_cast<U32>(value);
  const U32 magnitude = bits & 0x7fffffffU;
  // Floats in [0.5, 1) are spaced as binary16 subnormals are, so the addition does the rounding.
  const U32 subnormal = bit_cast<U32>(bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
  const U32 normal = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
  const U32 finite = magnitude < (113U << 23) ? subnormal : normal;
  const U32 special = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
  return {
      static_cast<U16>(((bits >> 16) & 0x8000U) | (magnitude < (143U << 23) ? finite : special))};
#endif
}

/// Overflow gives the largest finite number if `saturates` is set. Otherwise it gives the pattern
/// after that one, which is infinity in one format and NaN in the other.
template <class To>
NDCOPY_HOST_DEVICE To to_float8(float value, bool saturates) {
  constexpr bool is_e4m3 = is_same<To, Float8E4M3FN>;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 890
  U16 pair;
  if constexpr (is_e4m3) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
  } else {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
  }
  const bool overflows = is_e4m3 ? fabsf(value) > 464 : fabsf(value) >= 61440;
  return {static_cast<U8>(pair + (overflows && !saturates ? 1 : 0))};
#else
  constexpr U32 dropped = is_e4m3 ? 20 : 21;
  constexpr U32 rebias = (is_e4m3 ? 120U : 112U) << 23;
  // The floats from this one on are spaced as the subnormals are, so adding it rounds those.
  constexpr U32 magic = rebias + ((dropped + 1) << 23);
  const U32 bits = bit_cast<U32>(value);
  const U32 magnitude = bits & 0x7fffffffU;
  const U32 subnormal = bit_cast<U32>(bit_cast<float>(magnitude) + bit_cast<float>(magic)) - magic;
  const U32 below_half = (1U << (dropped - 1)) - 1;
  const U32 normal = (magnitude - rebias + below_half + ((magnitude >> dropped) & 1U)) >> dropped;
  const U32 rounded = magnitude < rebias + (1U << 23) ? subnormal : normal;
  const U32 limit = (is_e4m3 ? 0x7eU : 0x7bU) + (saturates ? 0 : 1);
  const U32 number = rounded < limit ? rounded : limit;
  constexpr U32 nan = is_e4m3 ? 0x7fU : 0x7eU;
  return {static_cast<U8>(((bits >> 24) & 0x80U) | (magnitude > 0x7f800000U ? nan : number))};
#endif
}

/// Clears the lowest `Count` bits, and sets the next one if any of them was set. This rounds to
/// odd.
template <int Count>
NDCOPY_HOST_DEVICE U64 fold_low_bits(U64 bits) {
  constexpr U64 low = (U64{1} << Count) - 1;
  return (bits | ((bits & low) + low)) & ~low;
}

/// Returns a float that rounds to any type of 8 or 16 bits as `value` would. It has 14 significant
/// bits, which a float holds exactly down to a quarter of the least number that does not become 0.
NDCOPY_HOST_DEVICE float round_to_odd(double value) {
  return static_cast<float>(bit_cast<double>(fold_low_bits<39>(bit_cast<U64>(value))));
}

/// A double that rounds to 16 bits as the integer would: low bits fold into one sticky bit.
template <class Int>
NDCOPY_HOST_DEVICE double sticky_double(Int value) {
  if constexpr (sizeof(Int) < 8) {
    return static_cast<double>(value);
  } else {
    constexpr U64 below_zero = static_cast<Int>(-1) < static_cast<Int>(1) ? U64{1} << 52 : 0;
    const auto bits = static_cast<U64>(value);
    const bool is_exact = (bits + below_zero) >> 53 == 0;
    return static_cast<double>(static_cast<Int>(is_exact ? bits : fold_low_bits<11>(bits)));
  }
}

template <class Int, class Float>
NDCOPY_HOST_DEVICE Int saturate(Float value) {
  constexpr bool is_signed = static_cast<Int>(-1) < static_cast<Int>(1);
  constexpr int digits = static_cast<int>(sizeof(Int)) * 8 - (is_signed ? 1 : 0);
  constexpr auto highest = static_cast<Int>(~U64{0} >> (64 - digits));
  constexpr auto lowest = static_cast<Int>(~highest);
#if defined(__CUDA_ARCH__)
  // From a float to these types, the instruction itself clamps, and gives 0 for NaN.
  if constexpr (is_same<Float, float> && sizeof(Int) <= 4) {
    U32 bits;
    if constexpr (digits == 7) asm("cvt.rzi.s8.f32 %0, %1;" : "=r"(bits) : "f"(value));
    if constexpr (digits == 8) asm("cvt.rzi.u8.f32 %0, %1;" : "=r"(bits) : "f"(value));
    if constexpr (digits == 15) asm("cvt.rzi.s16.f32 %0, %1;" : "=r"(bits) : "f"(value));
    if constexpr (digits == 16) asm("cvt.rzi.u16.f32 %0, %1;" : "=r"(bits) : "f"(value));
    if constexpr (digits == 31) asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    if constexpr (digits == 32) asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return static_cast<Int>(bits);
  }
#endif
  if constexpr (sizeof(Int) < sizeof(Float)) {
    // Both limits are exact, so the value is clamped as a float, which takes fewer instructions.
    constexpr auto low = static_cast<Float>(lowest);
    constexpr auto high = static_cast<Float>(highest);
    // NOLINTNEXTLINE(misc-redundant-expression): the comparison fails for NaN
    const Float number = !is_signed || value == value ? value : 0;
    const Float above = number > low ? number : low;
    return static_cast<Int>(above < high ? above : high);
  } else {
    constexpr Float limit = static_cast<Float>(U64{1} << (digits - 1)) * 2;
    if (value >= limit) return highest;
    if (value > static_cast<Float>(lowest)) return static_cast<Int>(value);
    return value < 0 ? lowest : Int{0};
  }
}

/// Converts by the rules of the manual's page on the library. Complex to real does not compile.
template <class To, class From>
NDCOPY_HOST_DEVICE To convert(From value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else if constexpr (is_complex<To>) {
    using Part = decltype(To::re);
    if constexpr (is_complex<From>) {
      return {convert<Part>(value.re), convert<Part>(value.im)};
    } else {
      return {convert<Part>(value), Part{0}};
    }
  } else if constexpr (is_same<From, Bool8>) {
    // A comparison here would become a branch between two constants, which is not vectorised.
    return convert<To>(static_cast<U8>((value.byte + 255U) >> 8));
  } else if constexpr (is_half<From> || is_float8<From>) {
    return convert<To>(widen(value));
  } else if constexpr (is_float8<To> && is_same<From, double>) {
    return to_float8<To>(round_to_odd(value), false);
  } else if constexpr (is_float8<To>) {
    // A float holds each integer exactly, but for those that overflow 8 bits anyway.
    return to_float8<To>(static_cast<float>(value), false);
  } else if constexpr (is_same<To, Bool8>) {
    return {static_cast<U8>(value != 0)};
  } else if constexpr (is_half<To> && is_same<From, float>) {
    if constexpr (is_same<To, Float16>) {
      return to_float16(value);
    } else {
      return to_bfloat16(value);
    }
  } else if constexpr (is_half<To> && is_same<From, double>) {
    return convert<To>(round_to_odd(value));
  } else if constexpr (is_same<To, BFloat16> && sizeof(From) == 1) {
    // The result is exact, so it needs no rounding.
    return {static_cast<U16>(bit_cast<U32>(static_cast<float>(value)) >> 16)};
  } else if constexpr (is_same<To, Float16> || (is_half<To> && sizeof(From) <= 2)) {
    // A float holds these integers exactly, but for those that overflow binary16 anyway.
    return convert<To>(static_cast<float>(value));
  } else if constexpr (is_half<To>) {
    return convert<To>(sticky_double(value));
  } else if constexpr (is_native_float<From> && !is_native_float<To>) {
    return saturate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// Flips the sign bit of a float, wraps an integer and leaves a truth value alone.
template <class T>
NDCOPY_HOST_DEVICE T negate(T value) {
  if constexpr (is_complex<T>) {
    return {negate(value.re), negate(value.im)};
  } else if constexpr (is_half<T>) {
    return {static_cast<U16>(value.bits ^ 0x8000U)};
  } else if constexpr (is_float8<T>) {
    return {static_cast<U8>(value.bits ^ 0x80U)};
  } else if constexpr (is_same<T, float>) {
    return bit_cast<float>(bit_cast<U32>(value) ^ 0x80000000U);
  } else if constexpr (is_same<T, double>) {
    return bit_cast<double>(bit_cast<U64>(value) ^ (U64{1} << 63));
  } else if constexpr (is_same<T, Bool8>) {
    return value;
  } else {
    return static_cast<T>(U64{0} - static_cast<U64>(value));
  }
}

template <class T>
NDCOPY_HOST_DEVICE T conjugate(T value) {
  if constexpr (is_complex<T>) value.im = negate(value.im);
  return value;
}

NDCOPY_HOST_DEVICE U32 reverse_bytes(U32 x) {
  return (x << 24) | ((x & 0xff00U) << 8) | ((x >> 8) & 0xff00U) | (x >> 24);
}

/// Reverses the bytes of a number, or of each part of a complex one.
template <class T>
NDCOPY_HOST_DEVICE T swap_bytes(T value) {
  if constexpr (is_complex<T>) {
    return {swap_bytes(value.re), swap_bytes(value.im)};
  } else if constexpr (sizeof(T) == 2) {
    const U32 x = bit_cast<U16>(value);
    return bit_cast<T>(static_cast<U16>((x << 8) | (x >> 8)));
  } else if constexpr (sizeof(T) == 4) {
    return bit_cast<T>(reverse_bytes(bit_cast<U32>(value)));
  } else if constexpr (sizeof(T) == 8) {
    const U64 x = bit_cast<U64>(value);
    return bit_cast<T>((U64{reverse_bytes(static_cast<U32>(x))} << 32) |
                       reverse_bytes(static_cast<U32>(x >> 32)));
  } else {
    return value;
  }
}

template <class T>
struct Tag {
  using Type = T;
};

/// Calls `visitor(Tag<T>{})` with the type that stores `kind`; a record calls nothing.
template <class Visitor>
NDCOPY_HOST_DEVICE void visit_kind(Kind kind, Visitor visitor) {
  switch (kind) {
    case Kind::boolean: return visitor(Tag<Bool8>{});
    case Kind::i8: return visitor(Tag<signed char>{});
    case Kind::u8: return visitor(Tag<U8>{});
    case Kind::i16: return visitor(Tag<short>{});
    case Kind::u16: return visitor(Tag<U16>{});
    case Kind::i32: return visitor(Tag<int>{});
    case Kind::u32: return visitor(Tag<U32>{});
    case Kind::i64: return visitor(Tag<I64>{});
    case Kind::u64: return visitor(Tag<U64>{});
    case Kind::f16: return visitor(Tag<Float16>{});
    case Kind::bf16: return visitor(Tag<BFloat16>{});
    case Kind::f32: return visitor(Tag<float>{});
    case Kind::f64: return visitor(Tag<double>{});
    case Kind::c64: return visitor(Tag<Complex<float>>{});
    case Kind::c128: return visitor(Tag<Complex<double>>{});
    case Kind::f8e4m3fn: return visitor(Tag<Float8E4M3FN>{});
    case Kind::f8e5m2: return visitor(Tag<Float8E5M2>{});
    case Kind::record: return;
  }
}

}  // namespace detail
}  // namespace ndcopy
