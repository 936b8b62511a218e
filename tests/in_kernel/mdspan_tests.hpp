// Arrays given as `cuda::std::mdspan`, for the CPU and the GPU alike.
#pragma once

#include <cuda/std/array>
#include <cuda/std/mdspan>

#include "reference.hpp"

inline void copies_mdspans() {
  const auto call = [] ON_DEVICE(AnyGroup group, const Case& c, double* dst, const double* src) {
    using cuda::std::mdspan;
    using Mixed = cuda::std::extents<int, 3, cuda::std::dynamic_extent>;
    using Dynamic = cuda::std::dextents<std::size_t, 2>;
    const mdspan<double, Mixed, cuda::std::layout_left> to{dst + c.dst.offset, c.extents[1]};
    const cuda::std::layout_stride::mapping<Dynamic> mapping{
        Dynamic{3, c.extents[1]}, cuda::std::array<int, 2>{c.src.strides[0], 1}};
    ndk::copy(group, to,
              mdspan<const double, Dynamic, cuda::std::layout_stride>{src + c.src.offset, mapping});
  };
  for_each_launch([&](const Launch& launch) {
    for (const int columns : {0, 37}) {
      Case c{2, {3, columns}, {16, {1, 3}, {}, {3, columns}}, {}};
      c.src = rows_side(c, 32, 40);
      check<double, double>(c, launch, call, moved);
    }
  });
}

inline void copies_an_mdspan_of_rank_zero() {
  const auto call = [] ON_DEVICE(AnyGroup group, const Case& c, int* dst, const int* src) {
    using None = cuda::std::extents<int>;
    ndk::copy(group, cuda::std::mdspan<int, None>{dst + c.dst.offset},
              cuda::std::mdspan<const int, None>{src + c.src.offset});
  };
  check<int, int>(rows_case(0, 1, 1), {}, call, moved);
}

inline constexpr Test mdspan_tests[] = {
    {"mdspan: left from strided", copies_mdspans},
    {"mdspan: rank 0", copies_an_mdspan_of_rank_zero},
};
