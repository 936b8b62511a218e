// Extents, strides and slices, from which views are made.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>

#include "ndcopy/export.hpp"

namespace ndcopy {

/// The most axes that a view can have.
inline constexpr int max_rank = 32;

/// Says which axis of a dense array is contiguous: the last, as in C, or the first, as in Fortran.
enum class Order : unsigned char { row_major, column_major };

inline constexpr Order row_major = Order::row_major;
inline constexpr Order column_major = Order::column_major;

namespace detail {

[[noreturn]] NDCOPY_API void throw_rank_too_high(std::size_t rank);
[[noreturn]] NDCOPY_API void throw_index_too_large(std::uint64_t value);

/// Any integer, so that a braced list may mix `int` and `size_t` without narrowing.
struct Integer {
  template <std::integral T>
  constexpr Integer(T number) : value(static_cast<std::int64_t>(number)) {
    if constexpr (std::unsigned_integral<T> && sizeof(T) >= sizeof(value)) {
      if (value < 0) throw_index_too_large(number);
    }
  }
  std::int64_t value;
};

}  // namespace detail

/// Holds up to `max_rank` extents, strides or axis numbers, from a braced list or any range of
/// integers. A longer list throws `rank_too_high`.
class Indices {
 public:
  // Entries past size() stay uninitialised and uncopied: views are made on the hot path.
  Indices() noexcept {}  // NOLINT(modernize-use-equals-default)
  Indices(std::initializer_list<detail::Integer> values) { assign(values); }
  template <std::ranges::sized_range Range>
    requires std::integral<std::ranges::range_value_t<Range>>
  Indices(const Range& values) {
    assign(values);
  }
  Indices(const Indices& other) noexcept { *this = other; }
  Indices& operator=(const Indices& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) values_[i] = other.values_[i];
    return *this;
  }
  ~Indices() = default;

  void push_back(std::int64_t value) {
    if (size_ == max_rank) detail::throw_rank_too_high(max_rank + 1);
    values_[size_++] = value;
  }

  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const std::int64_t* begin() const noexcept { return values_; }
  [[nodiscard]] const std::int64_t* end() const noexcept { return values_ + size_; }
  std::int64_t operator[](int i) const noexcept { return values_[i]; }
  std::int64_t& operator[](int i) noexcept { return values_[i]; }

  friend bool operator==(const Indices& a, const Indices& b) noexcept {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  template <class Range>
  void assign(const Range& values) {
    const auto count = static_cast<std::size_t>(std::ranges::size(values));
    if (count > max_rank) detail::throw_rank_too_high(count);
    for (const detail::Integer entry : values) values_[size_++] = entry.value;
  }

  int size_ = 0;
  std::int64_t values_[max_rank];
};

/// Selects indices of one axis: `all`, a `range`, or a single index.
struct Slice {
  enum class Form : unsigned char { whole, interval, index };

  constexpr Slice() noexcept = default;
  template <std::integral T>
  constexpr Slice(T index) : form(Form::index), start(detail::Integer{index}.value) {}

  Form form = Form::whole;
  std::int64_t start = 0;
  std::int64_t stop = 0;
  std::int64_t step = 1;
};

/// Selects every index of an axis.
inline constexpr Slice all{};

/// Selects the indices `start`, `start + step`, ..., and stops before `stop`. A negative step
/// counts down, so `range(n - 1, -1, -1)` reverses an axis. Unlike in Python, negative indices do
/// not wrap around, and bounds are not clamped.
constexpr Slice range(detail::Integer start, detail::Integer stop, detail::Integer step = 1) {
  Slice result;
  result.form = Slice::Form::interval;
  result.start = start.value;
  result.stop = stop.value;
  result.step = step.value;
  return result;
}

}  // namespace ndcopy
