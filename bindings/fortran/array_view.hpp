// What libndcopy_fortran lends to the Fortran modules of other libraries.
#pragma once

#include "ndcopy/ndcopy.h"

namespace ndcopy::fortran {

inline constexpr int max_message_bytes = 256;

/// The view of an array, or else a status and its message. `array` and `permute`, which may be
/// null, are the compiler's descriptors.
NDCOPY_API ndcopy_status view_of_array(ndcopy_view& view, char (&message)[max_message_bytes],
                                       const void* array, const void* permute) noexcept;

}  // namespace ndcopy::fortran
