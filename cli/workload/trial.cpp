#include "workload/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "workload/reference.hpp"
#include "workload/threads.hpp"

namespace workload {
namespace {

using Image = nd::Buffer<std::byte>;

std::optional<Arena> separate_source(const Workload& w, nd::Device device) {
  if (w.same_buffer) return std::nullopt;
  return Arena{device, w, {&w.src}};
}

bool are_equal(const Image& a, const Image& b) {
  std::atomic<bool> equal{true};
  in_parallel(static_cast<int64_t>(a.size()), [&](int64_t first, int64_t last) {
    if (std::memcmp(a.data() + first, b.data() + first, last - first) != 0) equal = false;
  });
  return equal;
}

std::string first_difference(const char* buffer, const Arena& arena, const Image& actual,
                             const Image& expected) {
  if (are_equal(actual, expected)) return {};
  const auto [got, wanted] =
      std::mismatch(actual.data(), actual.data() + actual.size(), expected.data());
  return fmt::format("byte {} of the {} buffer is {:#04x}, not {:#04x}",
                     arena.in_buffer(got - actual.data()), buffer, std::to_integer<int>(*got),
                     std::to_integer<int>(*wanted));
}

}  // namespace

nd::Status verdict(const Workload& w) {
  // Made-up addresses, which `check` never follows.
  auto* const dst = reinterpret_cast<std::byte*>(std::uintptr_t{1} << 12);
  auto* const src = w.same_buffer ? dst : reinterpret_cast<std::byte*>(std::uintptr_t{1} << 63);
  try {
    return nd::check(w.view(w.dst, dst).on({}), w.view(w.src, src).on({}), w.options());
  } catch (const nd::Error& error) {
    return {error.code(), error.what()};
  }
}

bool fits(const Workload& w, nd::Device device) {
  const auto side_fits = [&](const Operand& side) {
    // Pinned memory takes some more, for its alignment.
    return side.memory == nd::Memory::pageable ||
           static_cast<std::size_t>(w.end(side)) + 3 * Arena::guard_bytes <=
               device.max_buffer_bytes();
  };
  return side_fits(w.dst) && side_fits(w.src);
}

Trial::Trial(const Workload& w, nd::Device dst_device, nd::Device src_device)
    : w_(w),
      dst_arena_(dst_device, w, w.same_buffer ? std::vector{&w.dst, &w.src} : std::vector{&w.dst}),
      src_arena_(separate_source(w, src_device)),
      dst_(w.view(w.dst, dst_arena_.data())),
      src_(w.view(w.src, source_arena().data())) {}

void Trial::prepare(std::uint64_t seed) {
  const Arena& from = source_arena();
  expected_ = dst_arena_.make_image(2 * seed);
  source_ = from.make_image(w_.same_buffer ? 2 * seed : 2 * seed + 1);
  dst_arena_.write(expected_);
  if (src_arena_) src_arena_->write(source_);
  if (w_.expect != nd::ErrorCode::ok) return;

  const bool plain = is_plain_move(w_);
  in_parallel(w_.count(), [&, size = w_.dst.dtype.size()](int64_t first, int64_t last) {
    for_each_element(w_, first, last, [&](int64_t dst, int64_t src) {
      std::byte* const out = expected_.data() + dst_arena_.in_image(dst);
      const std::byte* const in = source_.data() + from.in_image(src);
      if (!plain) return reference_element(w_, out, in);
      size == 1 ? static_cast<void>(*out = *in) : static_cast<void>(std::memcpy(out, in, size));
    });
  });
}

std::string Trial::fault() {
  const Image actual = dst_arena_.read();
  if (w_.expect == nd::ErrorCode::ok && (w_.dst.dtype != w_.src.dtype || w_.combines()) &&
      !are_equal(actual, expected_)) {
    in_parallel(w_.count(), [&](int64_t first, int64_t last) {
      for_each_element(w_, first, last, [&](int64_t dst, int64_t /*src*/) {
        const int64_t at = dst_arena_.in_image(dst);
        accept_any_nan(w_.dst, expected_.data() + at, actual.data() + at);
      });
    });
  }
  std::string fault = first_difference("destination", dst_arena_, actual, expected_);
  if (fault.empty() && src_arena_)
    fault = first_difference("source", *src_arena_, src_arena_->read(), source_);
  return fault;
}

std::string run_and_check(const Workload& w, Trial& trial, const nd::Stream* stream,
                          nd::Options options) {
  options = w.options(options);
  nd::Status status;
  try {
    if (stream == nullptr) {
      nd::copy(trial.dst(), trial.src(), options);
    } else {
      nd::copy_async(trial.dst(), trial.src(), *stream, options);
      stream->synchronize();
    }
  } catch (const nd::Error& error) {
    status = {error.code(), error.what()};
  }
  if (status.code() == w.expect) return trial.fault();
  return fmt::format("expected {} but got {} {}", to_string(w.expect), to_string(status.code()),
                     status.message());
}

}  // namespace workload
