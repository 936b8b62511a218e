#include "driver/modules.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "support/fail.hpp"
#include "support/fork.hpp"
#include "support/loaded_libraries.hpp"

namespace ndcopy::detail {
namespace {

std::atomic<const Module*> newest_module{nullptr};
/// The value of `count_library_loads` at the last search for drivers.
std::atomic<std::uint64_t> scanned_loads{0};
std::atomic<bool> search_is_over{false};

std::filesystem::path find_own_path() {
  Dl_info self{};
  if (dladdr(&newest_module, &self) == 0 || self.dli_fname == nullptr) return {};
  std::error_code ignored;
  return std::filesystem::absolute(self.dli_fname, ignored);
}

// The path is made absolute on loading, as the process may change its directory later.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const std::filesystem::path& own_path = *new std::filesystem::path{find_own_path()};

std::filesystem::path path_of_module(std::string_view name) {
  return own_path.parent_path() / fmt::format("libndcopy_{}.so", name);
}

bool is_installed(std::string_view name) {
  std::error_code ignored;
  return std::filesystem::exists(path_of_module(name), ignored);
}

void open_library(Module& module) {
  if (own_path.empty()) {
    module.why_missing = "the library cannot tell which directory it was loaded from";
    return;
  }
  const auto path = path_of_module(module.name);
  if (!is_installed(module.name)) {
    const bool is_known = std::ranges::count(known_backends, module.name, &KnownBackend::name) > 0;
    module.why_missing =
        is_known ? fmt::format("{} does not exist; build ndcopy where the {} toolkit is installed",
                               path.string(), module.name)
                 : fmt::format("no back end is named '{}'; use 'host' or a device like 'cuda:0'",
                               module.name);
    return;
  }
  const ForkDelay delay;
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

bool has_loaded_driver(const KnownBackend& backend) {
  bool is_loaded = false;
  for_each_loaded_library(
      [&](LoadedLibrary library) { is_loaded |= library.file_name().starts_with(backend.driver); });
  return is_loaded;
}

/// Searches the libraries of the process for drivers, and loads the module of each. Watching for
/// new libraries costs every call a lock, so that ends once a driver has been found and every
/// installed module has its own.
[[gnu::noinline]] void load_modules_of_present_drivers(std::uint64_t loads) {
  std::array<bool, known_backends.size()> is_absent{};
  bool is_over = false;
  for (std::size_t i = 0; i < known_backends.size(); ++i) {
    const KnownBackend& backend = known_backends[i];
    if (backend.driver.empty()) continue;
    is_absent[i] = !has_loaded_driver(backend);
    if (is_absent[i]) continue;
    load_module(backend.name).driver_is_loaded.store(true);
    is_over = true;
  }
  // Looking for a file allocates, which a process without any driver is spared.
  for (std::size_t i = 0; is_over && i < known_backends.size(); ++i)
    is_over = !is_absent[i] || !is_installed(known_backends[i].name);
  scanned_loads.store(loads);
  if (is_over) search_is_over.store(true);
}

}  // namespace

const char* Module::operation_at(std::ptrdiff_t offset) {
  switch (offset) {
    case offsetof(BackendTable, count_devices):
    case offsetof(BackendTable, describe_device): return "listing the devices";
    case offsetof(BackendTable, open_primary):
    case offsetof(BackendTable, inspect_context):
    case offsetof(BackendTable, enter_context):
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
    case offsetof(BackendTable, record_context_event):
    case offsetof(BackendTable, record_event): return "recording an event";
    case offsetof(BackendTable, query_event): return "querying an event";
    case offsetof(BackendTable, wait_event): return "waiting for an event";
    case offsetof(BackendTable, follow_event): return "making a stream follow an event";
    case offsetof(BackendTable, seconds_between): return "timing events";
    case offsetof(BackendTable, copy_box): return "a driver copy";
    case offsetof(BackendTable, launch): return "a kernel launch";
    case offsetof(BackendTable, set_words): return "a driver fill";
    case offsetof(BackendTable, await_counter): return "making a stream wait for the host";
    case offsetof(BackendTable, set_counter): return "making a stream signal the host";
    default: return "a driver call";
  }
}

std::string Module::why_unusable() const {
  if (table == nullptr) return why_missing;
  if (!is_inherited()) return table->last_error();
  return "the driver was started before the process forked; copy on the host, or start the child "
         "without fork";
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
  // No lock is taken, which a forked child could inherit. Racing threads open one library twice.
  std::unique_ptr<Module> made;
  for (const Module* head = newest_module.load();;) {
    for (const Module* module = head; module != nullptr; module = module->next) {
      if (module->name == name) return *module;
    }
    if (!made) {
      made = std::make_unique<Module>();
      made->name = name;
      open_library(*made);
    }
    made->next = head;
    if (newest_module.compare_exchange_strong(head, made.get())) return *made.release();
  }
}

const Module* modules_in_use() {
  if (!search_is_over.load()) {
    const std::uint64_t loads = count_library_loads();
    if (loads != scanned_loads.load()) load_modules_of_present_drivers(loads);
  }
  return newest_module.load();
}

bool modules_are_at_rest() {
  for (const Module* module = newest_module.load(); module != nullptr; module = module->next) {
    if (module->table == nullptr || module->is_inherited()) continue;
    if (module->table->is_at_rest != nullptr && !module->table->is_at_rest()) return false;
  }
  return true;
}

}  // namespace ndcopy::detail
