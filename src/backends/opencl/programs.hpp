#pragma once

#include <array>
#include <mutex>

#include "backends/opencl/api.hpp"

namespace ndcopy::detail::opencl {

/// One context's kernels. There is a program for each element operation, built on first use.
class Programs {
 public:
  Programs(cl_context context, cl_device_id device);

  void build_all();
  void launch(cl_command_queue queue, const KernelLaunch& launch);

 private:
  static constexpr std::size_t families = static_cast<std::size_t>(Family::store) + 1;

  struct Program {
    std::mutex mutex;
    Owned<cl_program> built;
    /// Arguments belong to a kernel object, so each launch takes one for itself.
    std::array<std::vector<Owned<cl_kernel>>, families> idle;
  };

  [[nodiscard]] Owned<cl_program> build(OpId op) const;
  Owned<cl_kernel> take(OpId op, Family family);

  cl_context context_;
  cl_device_id device_;
  std::size_t group_size_;
  bool params_by_value_;  // Otherwise they are in a constant buffer.
  std::array<Program, static_cast<std::size_t>(OpId::generic) + 1> programs_;
};

}  // namespace ndcopy::detail::opencl
