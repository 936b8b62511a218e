// What every C function does at the boundary: it checks pointers and enumerators, reads and writes
// structs of the caller's size, and turns exceptions into a status. What is marked for export
// is for libndcopy_mpi, and is not public.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ndcopy/error.hpp"
#include "ndcopy/ndcopy.h"

namespace ndcopy::c {

/// The status of the exception in flight, whose message it keeps for the thread. Allocates nothing.
NDCOPY_API ndcopy_status status_of_exception() noexcept;

template <class Body>
ndcopy_status guarded(const Body& body) noexcept {
  try {
    body();
    return NDCOPY_OK;
  } catch (...) {
    return status_of_exception();
  }
}

[[noreturn]] NDCOPY_API void refuse_null(const char* name);
[[noreturn]] NDCOPY_API void refuse_value(const char* name, std::int64_t value, const char* cure);

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

/// The C++ enumerator with the number `value`, which runs from 0 to `last`.
template <class Enum>
Enum enumerator(std::int32_t value, Enum last, const char* name, const char* cure) {
  if (value < 0 || value > static_cast<std::int32_t>(last)) refuse_value(name, value, cure);
  return static_cast<Enum>(value);
}

/// Checks that `size` is one that some version of a struct could have.
NDCOPY_API void require_struct_size(std::size_t size, std::size_t least, const char* name);
/// The `struct_size` of `given`, once checked. Any bytes past `known_size` must be zero.
NDCOPY_API std::size_t size_of_given(const void* given, std::size_t known_size, std::size_t least,
                                     const char* name);
/// Copies as much of a struct as fits, zeroes the rest, and makes `to_size` its `struct_size`.
NDCOPY_API void resize_struct(void* to, std::size_t to_size, const void* from,
                              std::size_t from_size);

/// Padding would hold junk where a later version puts a field. The compiler cannot tell for a
/// struct with floating-point fields, so that needs a specialisation.
template <class T>
inline constexpr bool is_unpadded = std::has_unique_object_representations_v<T>;

template <class T>
concept Growable = is_unpadded<T> && offsetof(T, struct_size) == 0;

/// The caller's struct in this version's form: fields that it lacks are zero, and those that this
/// version lacks must be.
template <Growable T>
T read_struct(const T* given, const char* name, std::size_t least = sizeof(std::size_t)) {
  T known;
  resize_struct(&known, sizeof(T), given, size_of_given(given, sizeof(T), least, name));
  return known;
}

/// Fills the `size` bytes of the caller's struct, with zeros past what this version knows.
template <Growable T>
void write_struct(T* given, std::size_t size, const T& known, const char* name,
                  std::size_t least = sizeof(std::size_t)) {
  if (given == nullptr) refuse_null(name);
  require_struct_size(size, least, name);
  resize_struct(given, size, &known, sizeof(T));
}

}  // namespace ndcopy::c
