// Chooses a device by a rank, or by the calling thread's current context.
#include "ndcopy/device_choice.hpp"

#include <numeric>
#include <vector>

#include "device/handles.hpp"
#include "support/allocation_errors.hpp"
#include "support/fail.hpp"

namespace ndcopy {
namespace {

/// Returns the numbers of a back end's GPUs on which the library's kernels can run.
std::vector<int> usable_gpus_of(const detail::Module& module) {
  std::vector<int> usable;
  for (int index = 0, count = count_devices(module); index < count; ++index) {
    const detail::DeviceInfo info = describe_device(module, index);
    if (info.is_gpu && !info.lacks_kernels) usable.push_back(index);
  }
  return usable;
}

Device share_of(const detail::Module& module, const std::vector<int>& devices, int rank) {
  return detail::Access::device(&detail::Gpu::primary(module, devices[rank % devices.size()]));
}

Device of_named_backend(std::string_view backend, int rank) {
  if (backend == "host") return {};
  if (backend.find_first_not_of("abcdefghijklmnopqrstuvwxyz") != std::string_view::npos) {
    detail::fail(ErrorCode::invalid_argument,
                 "'{}' is not the name of a back end; use one like 'cuda'", backend);
  }
  const detail::Module& module = detail::load_module(backend);
  std::vector<int> devices = usable_gpus_of(module);
  if (devices.empty()) {
    // A back end that is asked for by name may also run on other processors than GPUs. If it has no
    // device at all, opening the first one gives the reason.
    devices.resize(std::max(count_devices(module), 1));
    std::iota(devices.begin(), devices.end(), 0);
  }
  return share_of(module, devices, rank);
}

}  // namespace

Device device_for_rank(int rank_in_node, std::string_view backend) try {
  if (rank_in_node < 0) {
    detail::fail(ErrorCode::invalid_argument, "the rank within the node is {}; count ranks from 0",
                 rank_in_node);
  }
  if (!backend.empty()) return of_named_backend(backend, rank_in_node);
  for (const detail::KnownBackend& known : detail::known_backends) {
    try {
      const detail::Module& module = detail::load_module(known.name);
      const std::vector<int> gpus = usable_gpus_of(module);
      if (!gpus.empty()) return share_of(module, gpus, rank_in_node);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::no_device) throw;
    }
  }
  return {};
} catch (const std::exception&) {
  detail::rethrow_as_error("opening a device");
}

Device current_device() try {
  for (const auto* module = detail::modules_in_use(); module != nullptr; module = module->next) {
    if (module->table == nullptr || module->table->current_context == nullptr) continue;
    if (module->is_inherited()) continue;
    detail::ContextHandle context = nullptr;
    module->call(&detail::BackendTable::current_context, &context);
    if (context != nullptr)
      return detail::Access::device(&detail::Gpu::of_context(*module, context));
  }
  return {};
} catch (const std::exception&) {
  detail::rethrow_as_error("opening a device");
}

}  // namespace ndcopy
