// Buffers and their addresses.
//
// A `cl_mem` has no address, so each gets a range that is reserved in the process and never mapped.
// Sub-buffers and buffers borrowed twice share their parent's range, and so overlap as they should.
#pragma once

#include "backends/opencl/api.hpp"

namespace ndcopy::detail::opencl {

class Context;

/// A buffer, and its addresses, which start on a multiple of the page size.
struct Located {
  cl_mem buffer;
  std::uint64_t base;
  std::uint64_t end;
};

Located locate(std::uint64_t address);

/// `context` may be null.
void classify(const Context* context, const void* pointer, PointerInfo* info);
void allocate(Context& context, bool pinned, std::size_t bytes, void** data);
void adopt(Context& context, void* native, void** data, std::size_t* bytes);
void release(Context& context, bool pinned, void* data);
/// OpenCL cannot pin memory that exists, so this only notes the range.
void pin(Context& context, void* data, std::size_t bytes);

}  // namespace ndcopy::detail::opencl
