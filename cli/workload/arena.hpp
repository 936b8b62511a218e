#pragma once

#include "workload/workload.hpp"

namespace workload {

/// A buffer between guard bytes, in any memory, with an image on the host of what it should hold.
///
/// The image covers the whole buffer, unless that is huge and nearly empty: then it covers each
/// element and the guard's width around it.
class Arena {
 public:
  static constexpr int64_t guard_bytes = 256;

  Arena(nd::Device device, const Workload& w, const std::vector<const Operand*>& sides);

  /// The start of the buffer, past the guard.
  [[nodiscard]] std::byte* data() { return memory_.data() + guard_bytes; }

  /// Fills an image with a hash of each position.
  [[nodiscard]] nd::Buffer<std::byte> make_image(std::uint64_t seed) const;
  void write(const nd::Buffer<std::byte>& image);
  [[nodiscard]] nd::Buffer<std::byte> read() const;

  /// Where a byte of the buffer is in an image, and back.
  [[nodiscard]] int64_t in_image(int64_t offset) const {
    return windows_.size() == 1 ? offset - windows_[0].begin : search(offset);
  }
  [[nodiscard]] int64_t in_buffer(int64_t position) const;

 private:
  struct Window {
    int64_t begin;
    int64_t end;
    int64_t position;  // In the image.
  };

  [[nodiscard]] int64_t search(int64_t offset) const;

  nd::Buffer<std::byte> memory_;
  std::vector<Window> windows_;
  int64_t image_bytes_ = 0;
};

}  // namespace workload
