// Replaces `new`, so that a script can fail the library's own allocations on any thread. For one
// translation unit only.
#pragma once

#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <string_view>

#include "faults/faulty_device.hpp"

namespace faults {

/// Null while nothing is to fail.
inline std::atomic<Script*> host_script{nullptr};
/// Fails every allocation of the library's.
inline std::atomic<bool> host_is_full{false};

inline bool is_in_the_library(const void* code) {
  struct Range {
    std::uintptr_t begin;
    std::uintptr_t end;
  };
  static const Range library = [] {
    Range found{};
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t /*size*/, void* data) {
          if (std::string_view{info->dlpi_name}.find("/libndcopy.so") == std::string_view::npos)
            return 0;
          for (int i = 0; i < info->dlpi_phnum; ++i) {
            const auto& segment = info->dlpi_phdr[i];
            if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
            const std::uintptr_t begin = info->dlpi_addr + segment.p_vaddr;
            *static_cast<Range*>(data) = {begin, begin + segment.p_memsz};
          }
          return 1;
        },
        &found);
    return found;
  }();
  return reinterpret_cast<std::uintptr_t>(code) - library.begin < library.end - library.begin;
}

}  // namespace faults

// NOLINTBEGIN(misc-definitions-in-headers): the language forbids these to be inline
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(std::max<std::size_t>(bytes, 1));
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  faults::Script* const script = faults::host_script;
  const bool fails = (script != nullptr || faults::host_is_full) &&
                     faults::is_in_the_library(__builtin_return_address(0)) &&
                     (script == nullptr || script->strikes(faults::Fault::host_shortage));
  if (void* const data = fails ? nullptr : operator new(bytes, std::nothrow)) return data;
  throw std::bad_alloc{};
}
[[gnu::noinline]] void operator delete(void* data) noexcept { std::free(data); }
[[gnu::noinline]] void operator delete(void* data, std::size_t /*bytes*/) noexcept {
  std::free(data);
}
// NOLINTEND(misc-definitions-in-headers)
