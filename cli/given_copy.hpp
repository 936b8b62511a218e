// A copy that is described by options on the command line, in place of a table.
#pragma once

#include "workload/workload.hpp"

namespace cli {

/// Empty members take their defaults: dense row-major arrays of one type, on the device.
struct GivenCopy {
  struct Side {
    std::string dtype;
    std::string space = "device";
    std::vector<std::int64_t> strides;  // In elements.
  };

  std::vector<std::int64_t> shape;  // The source's, before the permutation.
  /// Axis k of the destination is axis `permutation[k]` of the source.
  std::vector<std::int64_t> permutation;
  Side src;
  Side dst;
};

/// With `host_only`, both sides are in pageable memory. Throws for a description that is no copy.
workload::Workload workload_of(const GivenCopy& given, bool host_only);

}  // namespace cli
