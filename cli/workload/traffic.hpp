// How many bytes a copy is held to: the size of the dense copy that is its ceiling.
#pragma once

#include "workload/workload.hpp"

namespace workload {

/// Within one memory, the mean of the bytes read and written; across the link, the bytes in the
/// narrower type. What the source repeats is read once.
int64_t payload_bytes(const Workload& w);

/// The mean of the bytes read and written in whole 32-byte sectors. A partly written sector counts
/// twice, as it must be read too. For sides whose axes nest, in buffers that start on a sector.
int64_t sector_bytes(const Workload& w);

}  // namespace workload
