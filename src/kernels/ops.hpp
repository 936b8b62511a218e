// The element operations that have kernels of their own, and the one that covers the rest.
#pragma once

#include "kernels/access.hpp"

namespace ndcopy::detail {

template <int Bytes>
struct Move {
  using Dst = Bits<Bytes>;
  using Src = Dst;
  static NDCOPY_HOST_DEVICE Dst apply(Src value) { return value; }
};

template <class T>
struct Swap {
  using Dst = T;
  using Src = T;
  static NDCOPY_HOST_DEVICE Dst apply(Src value) { return swap_bytes(value); }
};

template <class Part>
struct Conjugate {
  using Dst = Complex<Part>;
  using Src = Dst;
  static NDCOPY_HOST_DEVICE Dst apply(Src value) { return conjugate(value); }
};

template <class To, class From>
struct Convert {
  using Dst = To;
  using Src = From;
  static NDCOPY_HOST_DEVICE Dst apply(Src value) { return convert<To>(value); }
};

/// `Op` on as many neighbouring elements as fill a vector.
template <class Op>
struct Vectorized {
  static constexpr int lanes = lanes_per_vector(sizeof(typename Op::Dst), sizeof(typename Op::Src));
  using Dst = Lanes<typename Op::Dst, lanes>;
  using Src = Lanes<typename Op::Src, lanes>;
  static NDCOPY_HOST_DEVICE Dst apply(const Src& values) {
    Dst result;
    NDCOPY_UNROLL
    for (int i = 0; i < lanes; ++i) result.lane[i] = Op::apply(values.lane[i]);
    return result;
  }
};

/// Calls `visitor(Tag<Op>{})` for every id but `generic`.
template <class Visitor>
void visit_op(OpId id, Visitor visitor) {
  switch (id) {
    case OpId::move1: return visitor(Tag<Move<1>>{});
    case OpId::move2: return visitor(Tag<Move<2>>{});
    case OpId::move4: return visitor(Tag<Move<4>>{});
    case OpId::move8: return visitor(Tag<Move<8>>{});
    case OpId::move16: return visitor(Tag<Move<16>>{});
    case OpId::swap2: return visitor(Tag<Swap<U16>>{});
    case OpId::swap4: return visitor(Tag<Swap<U32>>{});
    case OpId::swap8: return visitor(Tag<Swap<U64>>{});
    case OpId::conjugate_c64: return visitor(Tag<Conjugate<float>>{});
    case OpId::conjugate_c128: return visitor(Tag<Conjugate<double>>{});
    case OpId::f32_from_f64: return visitor(Tag<Convert<float, double>>{});
    case OpId::f64_from_f32: return visitor(Tag<Convert<double, float>>{});
    case OpId::f16_from_f32: return visitor(Tag<Convert<Float16, float>>{});
    case OpId::f32_from_f16: return visitor(Tag<Convert<float, Float16>>{});
    case OpId::bf16_from_f32: return visitor(Tag<Convert<BFloat16, float>>{});
    case OpId::f32_from_bf16: return visitor(Tag<Convert<float, BFloat16>>{});
    case OpId::f32_from_u8: return visitor(Tag<Convert<float, U8>>{});
    case OpId::u8_from_f32: return visitor(Tag<Convert<U8, float>>{});
    case OpId::i32_from_i64: return visitor(Tag<Convert<int, I64>>{});
    case OpId::i64_from_i32: return visitor(Tag<Convert<I64, int>>{});
    case OpId::c64_from_c128: return visitor(Tag<Convert<Complex<float>, Complex<double>>>{});
    case OpId::c128_from_c64: return visitor(Tag<Convert<Complex<double>, Complex<float>>>{});
    case OpId::generic: return;
  }
}

template <class T>
NDCOPY_HOST_DEVICE T read_unaligned(const U8* pointer) {
  if (reinterpret_cast<U64>(pointer) % sizeof(T) == 0) return read<T>(pointer);
  Lanes<U8, sizeof(T)> bytes;
  NDCOPY_UNROLL
  for (U32 i = 0; i < sizeof(T); ++i) bytes.lane[i] = pointer[i];
  return bit_cast<T>(bytes);
}

template <class T>
NDCOPY_HOST_DEVICE void write_unaligned(U8* pointer, const T& value) {
  if (reinterpret_cast<U64>(pointer) % sizeof(T) == 0) return write(pointer, value);
  const auto bytes = bit_cast<Lanes<U8, sizeof(T)>>(value);
  NDCOPY_UNROLL
  for (U32 i = 0; i < sizeof(T); ++i) pointer[i] = bytes.lane[i];
}

/// Any number without loss, so that 15 readers and 15 writers serve all pairs of types.
struct AnyNumber {
  enum class Form : U8 { signed_integer, unsigned_integer, floating };

  template <class T>
  static NDCOPY_HOST_DEVICE AnyNumber of(T value) {
    if constexpr (is_complex<T> || is_half<T> || is_native_float<T>) {
      return {Form::floating, 0, convert<Complex<double>>(value)};
    } else {
      return {
          is_same<T, U64> ? Form::unsigned_integer : Form::signed_integer, convert<I64>(value), {}};
    }
  }

  template <class T>
  [[nodiscard]] NDCOPY_HOST_DEVICE T as() const {
    if (form == Form::signed_integer) return convert<T>(integer);
    if (form == Form::unsigned_integer) return convert<T>(static_cast<U64>(integer));
    if constexpr (is_complex<T>) {
      return convert<T>(floating);
    } else {
      return convert<T>(floating.re);
    }
  }

  Form form;
  I64 integer;
  Complex<double> floating;
};

/// Any operation on one element at any alignment.
NDCOPY_HOST_DEVICE void apply_generic(const ElementOp& op, U8* dst, const U8* src) {
  const auto finish = [&](auto value) {
    if (op.conjugate) value = conjugate(value);
    if (op.negate_dst) value = negate(value);
    write_unaligned(dst, op.swap_dst ? swap_bytes(value) : value);
  };
  AnyNumber number{};
  visit_kind(op.src, [&](auto tag) {
    auto value = read_unaligned<typename decltype(tag)::Type>(src);
    if (op.swap_src) value = swap_bytes(value);
    if (op.negate_src) value = negate(value);
    if (op.dst == op.src) {
      finish(value);  // Not through a double, which would change the bits of a NaN.
    } else {
      number = AnyNumber::of(value);
    }
  });
  if (op.dst == op.src) return;
  visit_kind(op.dst, [&](auto tag) { finish(number.as<typename decltype(tag)::Type>()); });
}

}  // namespace ndcopy::detail
