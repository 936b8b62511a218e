// Finds and loads the back ends, each of which is a shared library beside this one.
#pragma once

#include <array>
#include <atomic>
#include <climits>
#include <string>
#include <string_view>

#include "backends/table.hpp"
#include "support/fork.hpp"

namespace ndcopy::detail {

/// A GPU back end, loaded or not. Modules live until the process ends.
struct Module {
  std::string name;
  const BackendTable* table = nullptr;
  std::string why_missing;  // This is set if there is no table.
  const Module* next = nullptr;
  /// Whether the process has loaded the module's driver, if that is a `KnownBackend::driver`.
  mutable std::atomic<bool> driver_is_loaded{false};
  mutable std::atomic<int> started_at_depth{INT_MAX};  // The fork depth when the driver started.

  void note_driver_started() const { started_at_depth.store(HomeProcess::fork_depth()); }
  /// Whether a parent process started the driver, which is of no use in this one.
  [[nodiscard]] bool is_inherited() const {
    return started_at_depth.load() < HomeProcess::fork_depth();
  }
  /// Says why the driver cannot be asked, if it is inherited or a call has returned `no_device`.
  [[nodiscard]] std::string why_unusable() const;

  /// Calls a function that needs no `Context`, and throws the module's last error if it fails.
  template <class Function, class... Args>
  void call(Function BackendTable::* function, Args... args) const {
    const Result result = (table->*function)(args...);
    if (result != Result::ok) raise(result, name, operation_of(function));
  }

  /// Says in words what one of the table's functions does, for a message.
  template <class Function>
  [[nodiscard]] const char* operation_of(Function BackendTable::* function) const {
    return operation_at(reinterpret_cast<const char*>(&(table->*function)) -
                        reinterpret_cast<const char*>(table));
  }

  /// Throws this thread's last error in the module.
  [[noreturn]] void raise(Result result, std::string_view device, const char* operation) const;

 private:
  static const char* operation_at(std::ptrdiff_t offset);
};

struct KnownBackend {
  std::string_view name;
  /// The start of the driver's file name. It is empty unless the driver can tell the owner of a
  /// pointer without a context.
  std::string_view driver;
};

/// The back ends, in the order in which `best_device` tries them.
inline constexpr std::array<KnownBackend, 4> known_backends{
    {{"cuda", "libcuda.so"}, {"hip", "libamdhip64.so"}, {"opencl", ""}, {"sycl", ""}}};

/// Loads `libndcopy_NAME.so` from beside this library, the first time that it is asked for.
const Module& load_module(std::string_view name);

/// Returns the modules that have been asked for, with a table or not, linked through `next`. They
/// include the module of each driver that the process has loaded. This call loads no driver.
const Module* modules_in_use();

/// Whether no module's own threads have anything left to do.
bool modules_are_at_rest();

}  // namespace ndcopy::detail
