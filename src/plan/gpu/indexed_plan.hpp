#pragma once

#include "kernels/params.hpp"
#include "layout/indexed.hpp"
#include "plan/machine.hpp"
#include "support/function_ref.hpp"

namespace ndcopy::detail {

/// The most positions that can be put in order at once.
inline constexpr int64_t max_round_positions = int64_t{1} << position_bits;

/// Says how a kernel treats updates that read the destination, if its indices may repeat.
enum class Repeats : unsigned char { none, in_order, atomically };

/// Where a kernel finds one side's indices; `width` is 0 if there are none.
struct DeviceIndices {
  uintptr_t first = 0;
  int64_t step = 0;
  U32 width = 0;
};

/// A table of `PairAddresses` on the device, for one launch that copies many pairs of arrays. The
/// addresses count from the bases that are planned for, in whole vectors.
struct PairTable {
  uintptr_t address = 0;  // It is 0 for a launch without a table.
  int64_t count = 1;
};

/// The memory beside its arrays that a launch needs, which is known only as it is queued.
struct IndexOperands {
  DeviceIndices dst_indices;
  DeviceIndices src_indices;
  int64_t first_position;
  /// The address at which the kernel records an index that is out of range, or 0 if none can be.
  uintptr_t error_record;
  /// Room for 8 bytes a position with `Repeats::in_order`, and otherwise 0.
  uintptr_t keys = 0;
};

/// Whether the kernel of a copy within the device can add its updates with atomic operations.
bool can_add_atomically(const Indexed& copy, const Options& options, const GpuModel& gpu,
                        uintptr_t dst, uintptr_t src);

/// Plans the kernel of a copy between these bases, which has 1 to `max_launch_elements` elements in
/// all of its pairs.
void plan_indexed_kernel(Indexed copy, const GpuModel& gpu, uintptr_t dst, uintptr_t src,
                         KernelLaunch& kernel, Repeats repeats = Repeats::none,
                         PairTable pairs = {});

/// Gives that kernel its operands.
void set_operands(const IndexOperands& operands, IndexedParams& params);

/// Calls `launch` with each kernel that sorts the keys of one with operands, in order.
void for_each_sort_launch(const IndexedParams& params, const Machine& machine,
                          FunctionRef<void(const KernelLaunch&)> launch);

}  // namespace ndcopy::detail
