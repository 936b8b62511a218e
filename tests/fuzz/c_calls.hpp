// What the targets that call the C interface share.
#pragma once

#include <ndcopy/ndcopy.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "input.hpp"

namespace fuzz {

/// A struct in a block of exactly the size that it claims, so that a sanitiser sees a step beyond.
template <class Struct>
class Sized {
 public:
  explicit Sized(const Struct& whole)
      : words_(whole.struct_size - 8 <= 4096 ? whole.struct_size / 8 : 1) {
    std::memcpy(words_.data(), &whole, std::min(sizeof(whole), words_.size() * 8));
  }

  Struct* get() { return reinterpret_cast<Struct*>(words_.data()); }

  [[nodiscard]] Struct whole() const {
    Struct result{};
    std::memcpy(&result, words_.data(), std::min(sizeof(result), words_.size() * 8));
    return result;
  }

 private:
  std::vector<uint64_t> words_;
};

inline void must(ndcopy_status status) { require(status == NDCOPY_OK, ndcopy_error_message()); }

inline ndcopy_stream* stream_on(const char* device_name) {
  const ndcopy_device* device = nullptr;
  ndcopy_stream* stream = nullptr;
  must(ndcopy_device_open(&device, device_name));
  must(ndcopy_stream_create(&stream, device));
  return stream;
}

inline bool succeeds(ndcopy_status status) {
  if (status == NDCOPY_OK) return true;
  const std::string_view message = ndcopy_error_message();
  require(status != NDCOPY_BACKEND_FAILURE &&
              ndcopy_status_name(status) != std::string{"unknown"} &&
              message.find("; ") != std::string_view::npos,
          message);
  return false;
}

/// Reads the arguments of one call after another.
class Arguments {
 protected:
  explicit Arguments(Bytes bytes) : in_(bytes) {}

  void choose_nulls() { nulls_ = in_.one_in(8) ? in_.below(256) : 0; }

  /// Tells pointers apart by `place`, so that the order of a call's arguments does not matter.
  template <class T>
  T* or_null(int place, T* pointer) const {
    return (nulls_ >> place & 1) != 0 ? nullptr : pointer;
  }

  std::int32_t take_int() { return static_cast<std::int32_t>(in_.number()); }
  std::size_t take_size(std::size_t usual) {
    return in_.one_in(16) ? usual + static_cast<std::size_t>(in_.number()) - 16 : usual;
  }

  Input in_;

 private:
  int nulls_ = 0;
};

}  // namespace fuzz
