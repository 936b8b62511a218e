// Lists, describes and opens devices, for the back-end table. devices.cpp implements this for CUDA,
// and hip/devices.cpp for HIP.
#pragma once

#include "backends/table.hpp"

namespace ndcopy::detail::cuda {

void count_devices(int* count);
void describe_device(int index, DeviceInfo* info);
void open_primary(int index, ContextHandle* context);
/// Describes the current context.
void inspect_context(ContextInfo* info);
#if defined(NDCOPY_HIP)
void keep_context(ContextHandle native, ContextHandle* context);
#else
void identify_context(ContextHandle context, std::uint64_t* id);
#endif

}  // namespace ndcopy::detail::cuda
