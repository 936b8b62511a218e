// The two arguments that end every call that copies: its stream and its options.
#pragma once

#include "ndcopy/copy.hpp"
#include "ndcopy/ndcopy.h"

namespace ndcopy::c {

/// The defaults for null. Throws `Error`.
Options options_from(const ndcopy_options* options);

/// The stream of a blocking call may be null; that of a queued one is refused if it is.
detail::Ordering blocking_on(const ndcopy_stream* stream);
detail::Ordering queued_on(const ndcopy_stream* stream);

}  // namespace ndcopy::c
