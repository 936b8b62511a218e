#include "backends/cuda/devices.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/kernels.hpp"

namespace ndcopy::detail::cuda {
namespace {

int attribute_of(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  NDCOPY_CU(cuDeviceGetAttribute, &value, attribute, device);
  return value;
}

CUdevice device_at(int index) {
  CUdevice device = 0;
  NDCOPY_CU(cuDeviceGet, &device, index);
  return device;
}

/// Checks the version first: an old driver also lacks functions, but its version tells the user
/// more.
void require_usable_driver() {
  int version = 0;
  if (driver().cuDriverGetVersion != nullptr &&
      driver().cuDriverGetVersion(&version) == CUDA_SUCCESS &&
      version / 1000 < CUDA_VERSION / 1000) {
    throw Failure{Result::no_device, "the driver supports CUDA " + std::to_string(version / 1000) +
                                         " but ndcopy was built with CUDA " +
                                         std::to_string(CUDA_VERSION / 1000) +
                                         "; update the driver or rebuild"};
  }
  if (!driver().why_missing.empty()) throw Failure{Result::no_device, driver().why_missing};
}

/// PTX runs on all later GPUs, but machine code runs only on later GPUs of the same major version.
bool has_kernels_for(int architecture) {
  const std::vector<int> without_ptx{NDCOPY_ARCHITECTURES_WITHOUT_PTX};
  return std::ranges::any_of(built_architectures(), [&](int built) {
    const bool has_ptx = std::ranges::find(without_ptx, built) == without_ptx.end();
    return built <= architecture && (has_ptx || built / 10 == architecture / 10);
  });
}

}  // namespace

void count_devices(int* count) {
  require_usable_driver();
  try {
    NDCOPY_CU(cuInit, 0);
    NDCOPY_CU(cuDeviceGetCount, count);
  } catch (Failure& failure) {
    failure.result = Result::no_device;
    throw;
  }
  if (*count == 0) throw Failure{Result::no_device, "the driver reports no GPU"};
}

void describe_device(int index, DeviceInfo* info) {
  const CUdevice device = device_at(index);
  std::array<char, 128> name{};
  std::size_t bytes = 0;
  NDCOPY_CU(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
  NDCOPY_CU(cuDeviceTotalMem, &bytes, device);
  const int architecture = 10 * attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  info->is_gpu = true;
  info->lacks_kernels = !has_kernels_for(architecture);
  const std::string cure =
      "; ndcopy has no kernels for it, so rebuild with "
      "-DCMAKE_CUDA_ARCHITECTURES=" +
      std::to_string(architecture);
  std::snprintf(info->description, sizeof(info->description), "%s, sm_%d, %zu MiB%s", name.data(),
                architecture, bytes >> 20, info->lacks_kernels ? cure.c_str() : "");
}

void open_primary(int index, ContextHandle* context) {
  CUcontext primary = nullptr;
  NDCOPY_CU(cuDevicePrimaryCtxRetain, &primary, device_at(index));
  *context = primary;
}

void inspect_context(ContextInfo* info) {
  CUdevice device = 0;
  NDCOPY_CU(cuCtxGetDevice, &device);
  std::size_t bytes = 0;
  NDCOPY_CU(cuDeviceTotalMem, &bytes, device);
  const auto has = [&](CUdevice_attribute ability) { return attribute_of(device, ability) != 0; };
  *info = {.index = device,
           .max_pitch = attribute_of(device, CU_DEVICE_ATTRIBUTE_MAX_PITCH),
           .max_allocation = bytes,
           .maps_host_memory = has(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY),
           .copies_device_boxes = true,
           .knows_all_memory = false,
           .allocates_in_stream = has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED),
           .reaches_pageable_memory = has(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS),
           .runs_cpp_kernels = true,
           .has_kernels_for_all_types = true};
  std::snprintf(info->pci_address, sizeof(info->pci_address), "%04x:%02x:%02x.0",
                attribute_of(device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                attribute_of(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                attribute_of(device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
}

void identify_context(ContextHandle context, std::uint64_t* id) {
  unsigned long long found = 0;
  NDCOPY_CU(cuCtxGetId, static_cast<CUcontext>(context), &found);
  *id = found;
}

}  // namespace ndcopy::detail::cuda
