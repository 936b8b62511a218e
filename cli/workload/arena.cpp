#include "workload/arena.hpp"

#include <algorithm>
#include <cstring>

#include "workload/threads.hpp"

namespace workload {
namespace {

constexpr int64_t min_sparse_bytes = int64_t{1} << 28;
/// A buffer is nearly empty if it has more bytes than this for each element.
constexpr int64_t sparse_bytes_per_element = 16384;

std::uint64_t hash(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

}  // namespace

Arena::Arena(nd::Device device, const Workload& w, const std::vector<const Operand*>& sides) {
  int64_t bytes = 0;
  for (const Operand* side : sides) bytes = std::max(bytes, w.end(*side));
  memory_ = {device, static_cast<size_t>(bytes + 2 * guard_bytes), sides[0]->memory};

  std::vector<Window> wanted;
  if (bytes < min_sparse_bytes || bytes / sparse_bytes_per_element < w.count()) {
    wanted.push_back({-guard_bytes, bytes + guard_bytes, 0});
  } else {
    for_each_element(w, 0, w.count(), [&](int64_t dst, int64_t src) {
      for (const Operand* side : sides) {
        const int64_t offset = side == &w.dst ? dst : src;
        wanted.push_back({offset - guard_bytes, offset + side->dtype.size() + guard_bytes, 0});
      }
    });
    std::ranges::sort(wanted, {}, &Window::begin);
  }
  for (const Window& window : wanted) {
    if (windows_.empty() || window.begin > windows_.back().end)
      windows_.push_back({window.begin, window.begin, image_bytes_});
    const int64_t added = std::max<int64_t>(window.end - windows_.back().end, 0);
    windows_.back().end += added;
    image_bytes_ += added;
  }
}

nd::Buffer<std::byte> Arena::make_image(std::uint64_t seed) const {
  nd::Buffer<std::byte> image{nd::Device{}, static_cast<size_t>(image_bytes_)};
  std::byte* const out = image.data();
  const std::uint64_t start = hash(seed + 1);
  const int64_t words = image_bytes_ / 8;
  in_parallel(words, [=](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) {
      const std::uint64_t word = hash(start + i);
      std::memcpy(out + 8 * i, &word, 8);
    }
  });
  const std::uint64_t tail = hash(start + words);
  std::memcpy(out + 8 * words, &tail, image_bytes_ % 8);
  return image;
}

void Arena::write(const nd::Buffer<std::byte>& image) {
  for (const Window& window : windows_) {
    const int64_t bytes = window.end - window.begin;
    if (memory_.device().is_host()) {
      in_parallel(bytes, [&](int64_t first, int64_t last) {
        std::memcpy(data() + window.begin + first, image.data() + window.position + first,
                    last - first);
      });
    } else {
      nd::copy(nd::view(data() + window.begin, {bytes}),
               nd::view(image.data() + window.position, {bytes}));
    }
  }
}

nd::Buffer<std::byte> Arena::read() const {
  nd::Buffer<std::byte> image{nd::Device{}, static_cast<size_t>(image_bytes_)};
  for (const Window& window : windows_) {
    const std::byte* const from = memory_.data() + guard_bytes + window.begin;
    std::byte* const to = image.data() + window.position;
    const int64_t bytes = window.end - window.begin;
    if (memory_.device().is_host()) {
      in_parallel(bytes, [&](int64_t first, int64_t last) {
        std::memcpy(to + first, from + first, last - first);
      });
    } else {
      nd::copy(nd::view(to, {bytes}), nd::view(from, {bytes}));
    }
  }
  return image;
}

int64_t Arena::search(int64_t offset) const {
  const Window& window = *(std::ranges::upper_bound(windows_, offset, {}, &Window::begin) - 1);
  return window.position + offset - window.begin;
}

int64_t Arena::in_buffer(int64_t position) const {
  const Window& window = *(std::ranges::upper_bound(windows_, position, {}, &Window::position) - 1);
  return window.begin + position - window.position;
}

}  // namespace workload
