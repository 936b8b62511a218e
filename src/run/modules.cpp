#include "run/modules.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <list>
#include <mutex>

#include "support/fail.hpp"

namespace ndcopy::detail {
namespace {

std::atomic<const Module*> loaded_modules{nullptr};

void open_library(Module& module) {
  Dl_info self{};
  if (dladdr(&loaded_modules, &self) == 0 || self.dli_fname == nullptr) {
    module.why_missing = "the library cannot tell which directory it was loaded from";
    return;
  }
  const auto path =
      std::filesystem::path{self.dli_fname}.replace_filename("libndcopy_" + module.name + ".so");
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
    module.why_missing =
        fmt::format("{} does not exist; build ndcopy where the {} toolkit is installed",
                    path.string(), module.name);
    return;
  }
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) {
    module.why_missing = dlerror();  // NOLINT(concurrency-mt-unsafe): per thread in glibc and musl
    return;
  }
  void* const entry = dlsym(library, backend_symbol);
  if (entry == nullptr) {
    module.why_missing =
        fmt::format("{} is not a back end; use 'host' or a device like 'cuda:0'", path.string());
    return;
  }
  module.table = reinterpret_cast<BackendEntry>(entry)(backend_version);
  if (module.table == nullptr) {
    module.why_missing =
        fmt::format("{} is from another version of ndcopy; reinstall", path.string());
  }
}

/// Scans the process's libraries only when their number has changed since the last scan.
void load_modules_of_present_drivers() {
  static std::atomic<unsigned long long> scanned{0};
  struct Scan {
    unsigned long long loads = 0;
    std::array<bool, known_backends.size()> present{};
  } scan;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* data) {
        auto& found = *static_cast<Scan*>(data);
        found.loads = library->dlpi_adds;
        if (found.loads == scanned.load()) return 1;
        const std::string_view path = library->dlpi_name;
        for (size_t i = 0; i < known_backends.size(); ++i) {
          const std::string_view driver = known_backends[i].driver;
          found.present[i] |=
              !driver.empty() && path.substr(path.rfind('/') + 1).starts_with(driver);
        }
        return 0;
      },
      &scan);
  for (size_t i = 0; i < known_backends.size(); ++i) {
    if (scan.present[i]) load_module(known_backends[i].name);
  }
  if (scan.loads != scanned.load()) scanned.store(scan.loads);
}

}  // namespace

const char* Module::operation_at(std::ptrdiff_t offset) {
  switch (offset) {
    case offsetof(BackendTable, count_devices):
    case offsetof(BackendTable, describe_device): return "listing the devices";
    case offsetof(BackendTable, open_primary):
    case offsetof(BackendTable, inspect_context):
    case offsetof(BackendTable, keep_context): return "opening the device";
    case offsetof(BackendTable, load_kernels): return "loading the kernels";
    case offsetof(BackendTable, classify):
    case offsetof(BackendTable, native_of): return "looking up a pointer";
    case offsetof(BackendTable, allocate):
    case offsetof(BackendTable, allocate_in_stream): return "an allocation";
    case offsetof(BackendTable, release_in_stream): return "freeing memory";
    case offsetof(BackendTable, pin): return "pinning memory";
    case offsetof(BackendTable, adopt): return "borrowing a buffer";
    case offsetof(BackendTable, reach_peer): return "reaching a peer";
    case offsetof(BackendTable, create_stream): return "creating a stream";
    case offsetof(BackendTable, check_stream):
    case offsetof(BackendTable, inspect_stream): return "inspecting a stream";
    case offsetof(BackendTable, synchronize): return "waiting for a stream";
    case offsetof(BackendTable, tie_to_graph): return "giving memory to a graph";
    case offsetof(BackendTable, create_event): return "creating an event";
    case offsetof(BackendTable, record_event): return "recording an event";
    case offsetof(BackendTable, query_event): return "querying an event";
    case offsetof(BackendTable, wait_event): return "waiting for an event";
    case offsetof(BackendTable, follow_event): return "making a stream follow an event";
    case offsetof(BackendTable, seconds_between): return "timing events";
    case offsetof(BackendTable, copy_box): return "a driver copy";
    case offsetof(BackendTable, launch): return "a kernel launch";
    case offsetof(BackendTable, await_flag): return "making a stream wait for the host";
    case offsetof(BackendTable, set_flag): return "making a stream signal the host";
    default: return "a driver call";
  }
}

void Module::raise(Result result, std::string_view device, const char* operation) const {
  if (result == Result::no_device)
    fail(ErrorCode::no_device, "{}: {}", device, table->last_error());
  ErrorCode code = ErrorCode::backend_failure;
  if (result == Result::out_of_memory) code = ErrorCode::out_of_memory;
  if (result == Result::invalid_argument) code = ErrorCode::invalid_argument;
  fail(code, "{}: {} failed: {}", device, operation, table->last_error());
}

const Module& load_module(std::string_view name) {
  static std::mutex mutex;
  static auto& modules = *new std::list<Module>;
  const std::scoped_lock lock{mutex};
  for (const Module& module : modules) {
    if (module.name == name) return module;
  }
  Module opened;
  opened.name = name;
  open_library(opened);
  Module& module = modules.emplace_back(std::move(opened));
  if (module.table != nullptr) {
    module.next = loaded_modules.load();
    loaded_modules.store(&module);
  }
  return module;
}

const Module* modules_in_use() {
  load_modules_of_present_drivers();
  return loaded_modules.load();
}

bool modules_are_at_rest() {
  for (const Module* module = loaded_modules.load(); module != nullptr; module = module->next) {
    if (module->table->is_at_rest != nullptr && !module->table->is_at_rest()) return false;
  }
  return true;
}

}  // namespace ndcopy::detail
