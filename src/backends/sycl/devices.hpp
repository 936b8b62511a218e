// Which SYCL devices the module offers.
#pragma once

#include <sycl/sycl.hpp>
#include <vector>

#include "backends/table.hpp"

namespace ndcopy::detail::sycl_module {

/// Those of all platforms, GPUs first. Throws `no_device` if there is none.
const std::vector<sycl::device>& all_devices();
/// The place of a device, or of the one that it is part of, in that list.
int index_of(sycl::device device);
void describe_device(int index, DeviceInfo* description);

}  // namespace ndcopy::detail::sycl_module
