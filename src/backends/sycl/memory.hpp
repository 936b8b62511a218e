// Unified shared memory: the module's own, the caller's, and pins.
#pragma once

#include "backends/sycl/context.hpp"

namespace ndcopy::detail::sycl_module {

/// With a null context, asks every context that is open.
void classify(const Context* context, const void* pointer, PointerInfo* info);
void allocate(Context& context, bool pinned, std::size_t bytes, void** data);
void release(Context& context, bool pinned, void* data);
/// SYCL cannot pin existing memory. The range is noted, and a device that reaches all host memory
/// uses it directly.
void pin(Context& context, void* data, std::size_t bytes);
void unpin(Context& context, void* data);

}  // namespace ndcopy::detail::sycl_module
