#include "streams.hpp"

#include <map>
#include <string>
#include <unordered_map>

namespace core {
namespace {

/// What CUDA, DLPack and the CUDA array interface call the two default streams.
constexpr std::uintptr_t legacy_handle = 1;
constexpr std::uintptr_t per_thread_handle = 2;

/// The table of borrowed streams starts afresh at this size. PyTorch has 128 for each device.
constexpr std::size_t max_borrowed_streams = 1024;

/// By handle. Borrowing a stream calls its driver, so it is done once.
using BorrowedStreams = std::unordered_multimap<std::uintptr_t, Ref<Stream>>;

struct OpenedDevices {
  std::map<int, nd::Device> cuda;
  std::map<int, nd::Device> hip;
};

nd::Device open_once(std::map<int, nd::Device>& opened, const char* prefix, int index) {
  if (const auto found = opened.find(index); found != opened.end()) return found->second;
  const nd::Device device = [&] {
    const nb::gil_scoped_release release;
    return nd::Device{prefix + std::to_string(index)};
  }();
  opened.emplace(index, device);
  return device;
}

}  // namespace

nd::Device cuda_device(int index) {
  return open_once(never_destroyed<OpenedDevices>().cuda, "cuda:", index);
}

nd::Device hip_device(int index) {
  return open_once(never_destroyed<OpenedDevices>().hip, "hip:", index);
}

Ref<Stream> borrowed(nd::Device device, std::uintptr_t handle) {
  auto& known = never_destroyed<BorrowedStreams>();
  for (auto [each, end] = known.equal_range(handle); each != end; ++each) {
    if (each->second->device() == device) return each->second;
  }
  const bool is_cuda = device.backend() == "cuda";
  if (is_cuda && handle == legacy_handle) return borrowed(device, 0);
  auto stream = Ref<Stream>::make(is_cuda && handle == per_thread_handle
                                      ? nd::Stream::per_thread(device)
                                      : nd::Stream::borrow(device, reinterpret_cast<void*>(handle)),
                                  false);
  // Dropping a stream lets other threads run, so the table is replaced before any is dropped.
  BorrowedStreams dropped;
  if (known.size() >= max_borrowed_streams) dropped.swap(known);
  known.emplace(handle, stream);
  return stream;
}

void bind_streams(nb::module_& module) {
  nb::class_<Stream>(module, "Stream")
      .def_static("create", [](nd::Device device) { return Stream{nd::Stream{device}, true}; })
      .def_static("borrow",
                  [](nd::Device device, std::uintptr_t handle) { return borrowed(device, handle); })
      .def_static("per_thread",
                  [](nd::Device device) { return Stream{nd::Stream::per_thread(device), false}; })
      .def("handle", &Stream::handle);
}

}  // namespace core
