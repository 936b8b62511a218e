// Implements cuda/devices.hpp for HIP.
#include "backends/cuda/devices.hpp"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <string>

#include "backends/common/shutdown.hpp"
#include "backends/hip/runtime.hpp"

namespace ndcopy::detail::cuda {
namespace {

constexpr const char* caution =
    "this back end has never run on AMD's hardware, so check it with "
    "'NDCOPY_TEST_NEEDS=hip scripts/test'";

hipDeviceProp_t properties_of(int device) {
  Shutdown::refuse_if_begun();
  hipDeviceProp_t properties{};
  NDCOPY_CU(hipGetDeviceProperties, &properties, device);
  return properties;
}

/// Turns a target such as "gfx90a:sramecc+:xnack-" into "gfx90a".
std::string without_features(const std::string& target) {
  return target.substr(0, target.find(':'));
}

/// AMD's machine code runs only on the architecture that it was compiled for.
bool has_kernels_for(const std::string& architecture) {
  return std::ranges::any_of(
      std::initializer_list<const char*>{NDCOPY_HIP_ARCHITECTURES},
      [&](const char* built) { return without_features(built) == architecture; });
}

}  // namespace

void count_devices(int* count) {
  *count = device_count();
  if (*count == 0)
    throw Failure{Result::no_device, std::string{"HIP's runtime reports no GPU; "} + caution};
}

void describe_device(int index, DeviceInfo* info) {
  const hipDeviceProp_t properties = properties_of(index);
  const std::string architecture = without_features(properties.gcnArchName);
  info->is_gpu = true;
  info->lacks_kernels = !has_kernels_for(architecture);
  const std::string cure =
      "ndcopy has no kernels for it, so rebuild with -DNDCOPY_HIP_ARCHITECTURES=" + architecture;
  std::snprintf(info->description, sizeof(info->description), "%.64s, %s, %zu MiB; %s",
                properties.name, architecture.c_str(), properties.totalGlobalMem >> 20,
                info->lacks_kernels ? cure.c_str() : caution);
}

void open_primary(int index, ContextHandle* context) { *context = context_of(index); }

void keep_context(ContextHandle native, ContextHandle* context) {
  if (reinterpret_cast<std::uintptr_t>(native) > static_cast<std::uintptr_t>(device_count())) {
    throw Failure{Result::invalid_argument,
                  "HIP has one context for each device; open it by a name like 'hip:0'"};
  }
  *context = native;
}

void inspect_context(ContextInfo* info) {
  const int device = current_device();
  const hipDeviceProp_t properties = properties_of(device);
  int has_pools = 0;
  NDCOPY_CU(hipDeviceGetAttribute, &has_pools, hipDeviceAttributeMemoryPoolsSupported, device);
  *info = {
      .index = device,
      // The description of a 3-D copy has 32-bit fields in HIP 5.
      .max_pitch = static_cast<std::int64_t>(std::min<std::size_t>(properties.memPitch, INT_MAX)),
      .max_allocation = properties.totalGlobalMem,
      .maps_host_memory = properties.canMapHostMemory != 0,
      .copies_device_boxes = true,
      .knows_all_memory = false,
      .allocates_in_stream = has_pools != 0,
      .reaches_pageable_memory = properties.pageableMemoryAccess != 0,
      .runs_cpp_kernels = true,
      .has_kernels_for_all_types = true,
      .warp_threads = properties.warpSize};
  std::snprintf(info->pci_address, sizeof(info->pci_address), "%04x:%02x:%02x.0",
                properties.pciDomainID, properties.pciBusID, properties.pciDeviceID);
}

}  // namespace ndcopy::detail::cuda
