// Devices and their scratch pools.
#include <atomic>
#include <memory>

#include "boundary.hpp"
#include "handles.hpp"
#include "ndcopy/scratch.hpp"

namespace nd = ndcopy;
using nd::c::guarded;
using nd::c::required;

// The list takes no lock, so that a child of fork can open a device whatever its parent was doing.
const ndcopy_device* nd::c::handle_of(Device device) {
  static std::atomic<const ndcopy_device*> newest{nullptr};
  for (const ndcopy_device* head = newest.load();;) {
    for (const ndcopy_device* known = head; known != nullptr; known = known->next) {
      if (known->device == device) return known;
    }
    auto added = std::make_unique<ndcopy_device>(
        ndcopy_device{device, device.name(), device.description(), head});
    if (newest.compare_exchange_strong(head, added.get())) return added.release();
  }
}

ndcopy_status ndcopy_device_open(const ndcopy_device** device, const char* name) {
  return guarded([&] {
    auto& result = required(device, "device");
    result = nd::c::handle_of(nd::Device{&required(name, "name")});
  });
}

ndcopy_status ndcopy_device_from_context(const ndcopy_device** device, const char* backend,
                                         void* context) {
  return guarded([&] {
    auto& result = required(device, "device");
    result = nd::c::handle_of(nd::Device::from_context(&required(backend, "backend"), context));
  });
}

ndcopy_status ndcopy_best_device(const ndcopy_device** device) {
  return guarded([&] {
    auto& result = required(device, "device");
    result = nd::c::handle_of(nd::best_device());
  });
}

bool ndcopy_device_is_host(const ndcopy_device* device) {
  return device != nullptr && device->device.is_host();
}

const char* ndcopy_device_name(const ndcopy_device* device) {
  return device != nullptr ? device->name.c_str() : "";
}

const char* ndcopy_device_description(const ndcopy_device* device) {
  return device != nullptr ? device->description.c_str() : "";
}

void* ndcopy_device_native_context(const ndcopy_device* device) {
  return device != nullptr ? device->device.native_context() : nullptr;
}

ndcopy_status ndcopy_backends(void (*visit)(const ndcopy_device_listing* listing, void* user),
                              void* user) {
  return guarded([&] {
    required(visit, "visit");
    for (const nd::BackendStatus& backend : nd::backends()) {
      ndcopy_device_listing listing{sizeof(listing), backend.name.c_str(), "", "",
                                    backend.why_unavailable.c_str()};
      if (backend.devices.empty()) visit(&listing, user);
      for (const nd::DeviceListing& device : backend.devices) {
        listing.name = device.name.c_str();
        listing.description = device.description.c_str();
        visit(&listing, user);
      }
    }
  });
}

ndcopy_status ndcopy_host_threads(int* threads) {
  return guarded([&] { required(threads, "threads") = nd::host_threads(); });
}

ndcopy_status ndcopy_warm_up(const ndcopy_device* device) {
  return guarded([&] { nd::warm_up(required(device, "device").device); });
}

ndcopy_status ndcopy_configure_scratch(const ndcopy_device* device,
                                       const ndcopy_scratch_settings* settings) {
  return guarded([&] {
    const auto given =
        settings != nullptr ? nd::c::read_struct(settings, "settings") : ndcopy_scratch_settings{};
    nd::ScratchSettings result;
    if (given.max_pinned_bytes != 0) result.max_pinned_bytes = given.max_pinned_bytes;
    if (given.max_device_bytes != 0) result.max_device_bytes = given.max_device_bytes;
    if (given.allocate != nullptr) {
      result.allocator.allocate = [given](size_t bytes, nd::Memory memory) {
        return given.allocate(bytes, static_cast<ndcopy_memory>(memory), given.user);
      };
    }
    if (given.deallocate != nullptr) {
      result.allocator.deallocate = [given](void* data, size_t bytes, nd::Memory memory) {
        given.deallocate(data, bytes, static_cast<ndcopy_memory>(memory), given.user);
      };
    }
    nd::configure_scratch(required(device, "device").device, std::move(result));
  });
}

ndcopy_status ndcopy_release_scratch(const ndcopy_device* device) {
  return guarded([&] { nd::release_scratch(required(device, "device").device); });
}

ndcopy_status ndcopy_scratch_usage_sized(ndcopy_usage* usage, size_t struct_size,
                                         const ndcopy_device* device) {
  return guarded([&] {
    const nd::ScratchUsage found = nd::scratch_usage(required(device, "device").device);
    nd::c::write_struct(usage, struct_size,
                        {sizeof(*usage), found.pinned_bytes, found.device_bytes,
                         found.peak_pinned_bytes, found.peak_device_bytes},
                        "usage");
  });
}
