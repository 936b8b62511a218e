// What the fuzz targets share: their entry points, and bytes read as choices.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

namespace fuzz {

using std::int64_t;
using std::uint64_t;
using std::uintptr_t;
using Bytes = std::span<const std::uint8_t>;
__extension__ using Int128 = __int128;

/// Each aborts on a finding.
void views(Bytes bytes);
void c_api(Bytes bytes);
void c_fields(Bytes bytes);
void tables(Bytes bytes);

inline void require(bool holds, std::string_view finding) {
  if (holds) return;
  std::fprintf(stderr, "Finding: %.*s\n", static_cast<int>(finding.size()), finding.data());
  std::abort();
}

inline int64_t wrapping_product(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

/// Past its end it reads zeros, and zero is the plainest of each choice. Compilers differ in the
/// order of a call's arguments, so no two of those may read.
class Input {
 public:
  explicit Input(Bytes bytes) : rest_(bytes) {}

  [[nodiscard]] bool is_spent() const { return rest_.empty(); }

  /// From 0 up to but without `count`, which is at most 256.
  int below(int count) {
    if (rest_.empty()) return 0;
    const int byte = rest_[0];
    rest_ = rest_.subspan(1);
    return byte % count;
  }

  bool one_in(int count) { return below(count) == count - 1; }

  /// Mostly small, and otherwise often near a power of two, of either sign.
  int64_t number() {
    const int sort = below(256);
    if (sort < 160) return sort % 8;
    if (sort < 200) return below(256) - 16;
    if (sort < 216) return static_cast<std::int16_t>(bits(2));
    if (sort >= 248) return static_cast<int64_t>(bits(8));
    const uint64_t power = uint64_t{1} << below(64);
    return wrapping_product(static_cast<int64_t>(power + sort % 4 - 2), sort % 16 < 12 ? 1 : -1);
  }

  /// Mostly few, and at times more than a view can have.
  int rank() { return one_in(8) ? below(35) : below(5); }

  std::vector<int64_t> numbers(int count) {
    std::vector<int64_t> values(count);
    for (int64_t& value : values) value = number();
    return values;
  }

  std::vector<int64_t> permutation(int count) {
    std::vector<int64_t> order;
    for (int k = 0; k < count; ++k) order.insert(order.begin() + below(k + 1), k);
    return order;
  }

  /// Any numbers, or those of slices of a dense array in some order.
  std::vector<int64_t> strides(std::span<const int64_t> extents, int64_t size) {
    const auto rank = static_cast<int>(extents.size());
    if (one_in(4)) return numbers(rank);
    std::vector<int64_t> result(rank);
    auto stride = static_cast<uint64_t>(size);
    for (const int64_t axis : permutation(rank)) {
      const int sort = below(8);
      if (sort == 5) stride += static_cast<uint64_t>(number()) * size;
      if (sort == 6) stride += number();
      result[axis] = static_cast<int64_t>(sort == 7 ? stride * (below(2) - 1) : stride);
      stride *= extents[axis];
    }
    return result;
  }

 private:
  uint64_t bits(int bytes) {
    uint64_t value = 0;
    for (int k = 0; k < bytes; ++k) value = value << 8 | below(256);
    return value;
  }

  Bytes rest_;
};

}  // namespace fuzz
