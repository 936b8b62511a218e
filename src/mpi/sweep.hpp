// The order of a batch's copies on the host.
//
// A face across an array's fastest axis takes a few bytes from each of very many cache lines and
// pages, and the opposite face and both halos lie in those same ones. So such faces are cut into
// slabs, which are copied in one sweep over the array. Packing sweeps up, last of all, and
// unpacking begins by sweeping down, where the cache is still warm.
#pragma once

#include <vector>

#include "ndcopy/batch.hpp"

namespace ndcopy::mpi::detail {

struct Copy {
  View dst;
  View src;
};

/// The side of the copies that is in the caller's arrays.
enum class Arrays : bool { read, written };

/// A batch that does the copies.
Batch sweep(const std::vector<Copy>& copies, Arrays arrays);

}  // namespace ndcopy::mpi::detail
