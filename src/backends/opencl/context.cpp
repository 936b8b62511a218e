#include "backends/opencl/context.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <map>

#include "backends/common/shutdown.hpp"

namespace ndcopy::detail::opencl {
namespace {

// These definitions are from OpenCL 2.0 and cl_khr_priority_hints. The headers for 1.2 lack them.
constexpr cl_ulong queue_priority = 0x1096;
constexpr cl_ulong priority_high = 1;
constexpr cl_ulong priority_low = 4;
using CreateQueue = cl_command_queue (*)(cl_context, cl_device_id, const cl_ulong*, cl_int*);

bool is_gpu(cl_device_id device) {
  return (info<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

/// The kernels need OpenCL 1.2, a compiler, 64-bit integers and the host's byte order.
bool is_usable(cl_device_id device) {
  const auto holds = [&](cl_device_info name) {
    return info<cl_bool>(clGetDeviceInfo, device, name) != CL_FALSE;
  };
  return holds(CL_DEVICE_AVAILABLE) && holds(CL_DEVICE_COMPILER_AVAILABLE) &&
         holds(CL_DEVICE_ENDIAN_LITTLE) &&
         info_text(clGetDeviceInfo, device, CL_DEVICE_VERSION) >= "OpenCL 1.2" &&
         (info_text(clGetDeviceInfo, device, CL_DEVICE_PROFILE) == "FULL_PROFILE" ||
          info_text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS).find("cles_khr_int64") !=
              std::string::npos);
}

std::vector<cl_device_id> find_devices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) count = 0;
  std::vector<cl_platform_id> platforms(count);
  if (count != 0) NDCOPY_CL(clGetPlatformIDs, count, platforms.data(), nullptr);
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    // A platform whose hardware is absent must not hide the others.
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> found(count);
    if (count == 0) continue;
    NDCOPY_CL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr);
    for (cl_device_id device : found) {
      if (!is_usable(device)) continue;
      devices.insert(is_gpu(device) ? std::ranges::find_if_not(devices, is_gpu) : devices.end(),
                     device);
    }
  }
  Shutdown::watch();
  return devices;
}

cl_device_id first_device(cl_context context) {
  return info_list<cl_device_id>(clGetContextInfo, context, CL_CONTEXT_DEVICES).front();
}

}  // namespace

const std::vector<cl_device_id>& all_devices() {
  static const auto& devices = *new std::vector{find_devices()};
  if (devices.empty()) {
    throw Failure{Result::no_device,
                  "no platform has a device with OpenCL 1.2 and a compiler; install a driver"};
  }
  return devices;
}

void describe_device(int index, DeviceInfo* description) {
  cl_device_id device = all_devices().at(index);
  auto* const platform = info<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const auto bytes = info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE);
  std::snprintf(description->description, sizeof(description->description), "%s, %s, %llu MiB",
                info_text(clGetDeviceInfo, device, CL_DEVICE_NAME).c_str(),
                info_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME).c_str(),
                static_cast<unsigned long long>(bytes >> 20));
  description->is_gpu = is_gpu(device);
}

void open_primary(int index, ContextHandle* handle) {
  static std::mutex mutex;
  static auto& opened = *new std::map<int, cl_context>;
  cl_device_id device = all_devices().at(index);
  const std::scoped_lock lock{mutex};
  cl_context& context = opened[index];
  if (context == nullptr) {
    auto* const platform = info<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
    context = NDCOPY_CL_MAKE(clCreateContext, properties, 1, &device, nullptr, nullptr);
  }
  *handle = context;
}

Context& Context::of(ContextHandle handle) {
  static std::atomic<Context*> newest{nullptr};
  std::unique_ptr<Context> made;
  for (Context* head = newest.load();;) {
    for (Context* known = head; known != nullptr; known = known->next_) {
      if (known->handle == handle) return *known;
    }
    if (!made) made = std::make_unique<Context>(static_cast<cl_context>(handle));
    made->next_ = head;
    if (newest.compare_exchange_strong(head, made.get())) return *made.release();
  }
}

Context::Context(cl_context context)
    : handle(context),
      device(first_device(context)),
      max_allocation(info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      shares_host_memory(info<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY) !=
                         CL_FALSE),
      programs(context, device),
      default_queue_(make_queue(0)),
      mapping_queue_(make_queue(0)) {
  Shutdown::watch();
  NDCOPY_CL(clRetainContext, context);
}

ContextInfo Context::inspect() const {
  cl_device_id whole = device;
  while (auto* const parent = info<cl_device_id>(clGetDeviceInfo, whole, CL_DEVICE_PARENT_DEVICE)) {
    whole = parent;
  }
  const auto& devices = all_devices();
  const auto found = std::ranges::find(devices, whole);
  if (found == devices.end()) {
    throw Failure{Result::no_device,
                  "the context's device lacks OpenCL 1.2, a compiler or 64-bit integers"};
  }
  return {.index = static_cast<int>(found - devices.begin()),
          .max_pitch = INT32_MAX,
          .max_allocation = max_allocation,
          .maps_host_memory = false,
          // Drivers differ in which rectangles they take within one buffer.
          .copies_device_boxes = false,
          .knows_all_memory = true,
          .allocates_in_stream = true,
          .reaches_pageable_memory = false,
          .runs_cpp_kernels = false,
          .has_kernels_for_all_types = false};
}

Owned<cl_command_queue> Context::make_queue(int priority) const {
  if (priority != 0 &&
      info_text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS).find("cl_khr_priority_hints") !=
          std::string::npos) {
    const auto create =
        reinterpret_cast<CreateQueue>(dlsym(RTLD_DEFAULT, "clCreateCommandQueueWithProperties"));
    const cl_ulong properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, queue_priority,
                                   priority > 0 ? priority_high : priority_low, 0};
    if (create != nullptr) {
      return Owned<cl_command_queue>{NDCOPY_CL_MAKE(create, handle, device, properties)};
    }
  }
  return Owned<cl_command_queue>{
      NDCOPY_CL_MAKE(clCreateCommandQueue, handle, device, CL_QUEUE_PROFILING_ENABLE)};
}

}  // namespace ndcopy::detail::opencl
