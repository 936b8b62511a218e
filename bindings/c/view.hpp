#pragma once

#include "ndcopy/ndcopy.h"
#include "ndcopy/view.hpp"

namespace ndcopy::c {

/// These check what they are given, and throw `Error`. `name` is the argument's, for messages.
DType dtype_from(ndcopy_dtype dtype);
NDCOPY_API View view_from(const ndcopy_view* view, const char* name);

}  // namespace ndcopy::c
