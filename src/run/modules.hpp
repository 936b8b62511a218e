#pragma once

#include <array>
#include <atomic>
#include <string>
#include <string_view>

#include "backends/table.hpp"

namespace ndcopy::detail {

/// A GPU back end, loaded or not. Modules live until the process ends.
struct Module {
  std::string name;
  const BackendTable* table = nullptr;
  std::string why_missing;  // If there is no table.
  const Module* next = nullptr;

  /// Throws the module's last error unless `result` is `ok`.
  void check(Result result) const {
    if (result != Result::ok) raise(result);
  }

 private:
  [[noreturn]] void raise(Result result) const;
};

struct KnownBackend {
  std::string_view name;
  /// The start of the driver's file name, if it can tell the owner of a pointer without a context.
  std::string_view driver;
};

/// In the order that `best_device` tries them.
inline constexpr std::array<KnownBackend, 3> known_backends{
    {{"cuda", "libcuda.so"}, {"opencl", ""}, {"sycl", ""}}};

/// Loads `libndcopy_NAME.so` from beside this library, the first time that it is asked for.
const Module& load_module(std::string_view name);

/// The modules that have a table, as a list through `next`. Includes those of all drivers that
/// something else in the process has loaded, and loads no driver.
const Module* modules_in_use();

}  // namespace ndcopy::detail
