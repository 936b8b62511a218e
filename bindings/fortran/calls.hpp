// What the procedures that Fortran calls directly do with their arguments and their failures.
#pragma once

#include <algorithm>
#include <utility>

#include "../c/handle_table.hpp"
#include "descriptors.hpp"

namespace ndcopy::fortran {

/// An optional `type(ndcopy_stream)`, which is null if it is absent.
using StreamArgument = const ndcopy_stream* const*;

/// `body` returns the status of the C interface.
template <class Body>
void run(int* stat, CFI_cdesc_t* errmsg, const Body& body) try {
  const ndcopy_status status = body();
  report(status, status == NDCOPY_OK ? "" : ndcopy_error_message(), stat, errmsg);
} catch (const Refusal& refusal) {
  report(refusal.status, refusal.message, stat, errmsg);
} catch (const std::exception&) {
  const ndcopy_status status = c::status_of_exception();
  report(status, ndcopy_error_message(), stat, errmsg);
}

template <class Handle>
Handle* opened(Handle* handle, const char* name) {
  if (handle != nullptr) return handle;
  refuse(NDCOPY_INVALID_ARGUMENT,
         "the {} is not open; create it first, and do not use it after its end", name);
}

inline const ndcopy_stream* stream_of(StreamArgument stream) {
  return stream != nullptr ? opened(*stream, "stream") : nullptr;
}

inline int64_t length_of(const CFI_cdesc_t& list) {
  return std::max<int64_t>(list.dim[0].extent, 0);
}

template <class T>
const T& entry(const CFI_cdesc_t& list, int64_t k) {
  return *reinterpret_cast<const T*>(static_cast<const char*>(list.base_addr) + k * list.dim[0].sm);
}

inline ndcopy_view scalar_of(const CFI_cdesc_t& scalar, const char* name) {
  if (scalar.rank == 0) return view_of(scalar, name);
  refuse(NDCOPY_INVALID_ARGUMENT, "the {} has rank {}; give a scalar", name, int{scalar.rank});
}

/// A Fortran variable for an object whose C handle is an address. It holds an entry of the table of
/// handles instead, so that a copy of the variable is refused once the object has been destroyed.
template <class Object, void (*Destroy)(Object*)>
struct Guarded {
  /// `make` takes the place for the C handle, and returns a status.
  ndcopy_status create(const auto& make) {
    key = nullptr;
    Object* made = nullptr;
    if (const ndcopy_status status = make(&made); status != NDCOPY_OK) return status;
    std::unique_ptr<Object, void (*)(Object*)> owned{made, Destroy};
    key = c::add_entry(made);
    static_cast<void>(owned.release());  // NOLINT(bugprone-unused-return-value): the table owns it
    return NDCOPY_OK;
  }

  [[nodiscard]] Object* get(const char* name) const {
    return static_cast<Object*>(c::require_live(opened(key, name), name));
  }

  void destroy(const char* name) {
    ndcopy_fortran_stop_if_ended(key, name);
    Destroy(static_cast<Object*>(c::remove_entry(std::exchange(key, nullptr))));
  }

  void* key;
};

}  // namespace ndcopy::fortran
