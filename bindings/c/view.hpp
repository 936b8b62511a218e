#pragma once

#include "ndcopy/ndcopy.h"
#include "ndcopy/view.hpp"

namespace ndcopy::c {

/// These check what they are given, and throw `Error`. `name` is the argument's, for messages.
DType dtype_from(ndcopy_dtype dtype);
NDCOPY_API View view_from(const ndcopy_view* view, const char* name);
Indices indices_from(std::int64_t rank, const std::int64_t* values, const char* name);
Order order_from(ndcopy_order order);

inline constexpr std::size_t least_view_bytes = offsetof(ndcopy_view, device);

void write_view(ndcopy_view* view, std::size_t struct_size, const ConstView& from,
                const ndcopy_device* device = nullptr, std::uint64_t flags = 0);

}  // namespace ndcopy::c
