// Declares the host's loops over dense numbers. Like those of simd.hpp, they are compiled for each
// instruction set and chosen at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/shared_types.hpp"
#include "types/kinds.hpp"

namespace ndcopy::detail {

/// Most loops take a shorter row than this element by element.
inline constexpr int64_t min_vector_elements = 16;

/// Applies an operation to `count` dense elements at any alignment. `dst` may equal `src` if the
/// two types have one size.
using RowFunction = void (*)(std::byte* dst, const std::byte* src, int64_t count);

/// Computes `alpha * values + beta * old` in the elements' own type. `dst` may equal either input.
using CombiningFunction = void (*)(const Combination& how, std::byte* dst, const std::byte* values,
                                   const std::byte* old, int64_t count);

/// A dense row of scales or biases, or one number that stands for them all.
struct CoefficientRow {
  const std::byte* data;
  bool repeats;
};

/// Computes `values * scales + biases` in the elements' own type. `dst` may equal `values`.
using ScalingFunction = void (*)(std::byte* dst, const std::byte* values, CoefficientRow scales,
                                 CoefficientRow biases, int64_t count);

/// Holds the loops that read one type.
struct NumberLoops {
  /// The index is the `Kind` of the result. An entry is null if the bits stay as they are, or if
  /// the conversion is not allowed.
  std::array<RowFunction, kind_table.size()> convert_to;
  /// That type has no infinity, so its overflow cannot be taken back by `remove_infinities`.
  RowFunction saturate_to_e4m3;
  RowFunction remove_infinities;
  RowFunction swap;
  RowFunction negate;
  RowFunction conjugate;
  /// This is null for the types in which nothing is computed: `bool` and the narrow floats.
  CombiningFunction combine;
  /// Only `float` and `double` have this.
  ScalingFunction scale;
};

const NumberLoops& number_loops(Kind kind);

}  // namespace ndcopy::detail
