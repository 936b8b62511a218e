#pragma once

#include <optional>

#include "workload/arena.hpp"

namespace workload {

/// The library's verdict on a workload, without allocating its buffers.
nd::Status verdict(const Workload& w);

/// Whether each side's buffer, guards included, is within the device's limit for one.
bool fits(const Workload& w, nd::Device device);

/// A workload's memory. The workload must outlive it, and its sides must be valid views.
class Trial {
 public:
  /// Allocates, and touches nothing.
  Trial(const Workload& w, nd::Device device) : Trial(w, device, device) {}
  Trial(const Workload& w, nd::Device dst_device, nd::Device src_device);

  [[nodiscard]] const nd::View& dst() const { return dst_; }
  [[nodiscard]] const nd::View& src() const { return src_; }

  /// Fills both buffers with values that depend on `seed`, and works out what the copy must leave:
  /// for a workload that is to be refused, what is there.
  void prepare(std::uint64_t seed);

  /// Empty if the destination is right and no other byte has changed; otherwise the first fault.
  [[nodiscard]] std::string fault();

 private:
  Arena& source_arena() { return src_arena_ ? *src_arena_ : dst_arena_; }

  const Workload& w_;
  Arena dst_arena_;
  std::optional<Arena> src_arena_;
  nd::View dst_;
  nd::View src_;
  nd::Buffer<std::byte> source_;
  nd::Buffer<std::byte> expected_;
};

/// Runs the workload once, blocking or on `stream`, and returns its fault, if any. A refusal must
/// have the expected code and change nothing.
std::string run_and_check(const Workload& w, Trial& trial, const nd::Stream* stream,
                          nd::Options options = {});

}  // namespace workload
