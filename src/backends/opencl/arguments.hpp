#pragma once

#include <array>

#include "backends/opencl/api.hpp"

namespace ndcopy::detail::opencl {

/// What a kernel takes beside its parameters.
struct Arguments {
  cl_mem dst;
  cl_mem src;
  std::size_t params_bytes;
  std::array<cl_mem, 4> lists = {};  // They follow the parameters.
  cl_uint list_count = 0;
};

/// Turns the addresses in `params` into offsets within their buffers.
Arguments rebase(Family family, KernelLaunch::Params& params);

}  // namespace ndcopy::detail::opencl
