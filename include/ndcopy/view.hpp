// Views, which describe the arrays that a copy reads and writes.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <type_traits>

#include "ndcopy/device.hpp"
#include "ndcopy/dtype.hpp"
#include "ndcopy/indexing.hpp"

namespace ndcopy {
namespace detail {

/// What a view is made of. The operations throw `Error` and keep the span within 63 bits.
struct NDCOPY_API ViewData {
  ViewData(const void* first, DType type, const Indices& shape, Order order);
  ViewData(const void* first, DType type, const Indices& shape, const Indices& steps,
           std::int64_t bytes_per_step);

  [[nodiscard]] ViewData slice(std::span<const Slice> slices) const;
  [[nodiscard]] ViewData permute(const Indices& axes) const;
  [[nodiscard]] ViewData transpose() const;
  [[nodiscard]] ViewData flip(int axis) const;
  [[nodiscard]] ViewData broadcast(const Indices& shape) const;
  [[nodiscard]] ViewData reshape(const Indices& shape, Order order) const;
  [[nodiscard]] bool lies_within(const void* begin, std::size_t bytes) const noexcept;
  /// Throws `out_of_bounds` unless every element lies in the `bytes` that start at `begin`.
  void require_within(const void* begin, std::size_t bytes) const;

  std::byte* data;
  DType dtype;
  bool conjugated = false;
  bool negated = false;
  bool byte_swapped = false;
  std::optional<Device> device;
  std::int64_t count = 1;
  Indices extents;
  Indices strides;  // In bytes.
};

}  // namespace detail

/// Describes an N-dimensional strided array. A view does not own its memory or keep it alive. Use
/// `View` or `ConstView`.
///
/// Making or changing a view touches neither the memory nor a driver. Bad arguments throw `Error`.
template <class Void>
class BasicView {
 public:
  /// Views a dense array.
  BasicView(Void* data, DType dtype, const Indices& extents, Order order = row_major)
      : data_(data, dtype, extents, order) {}

  /// Views an array with strides in bytes. `data` is the address of the element whose indices are
  /// all 0.
  BasicView(Void* data, DType dtype, const Indices& extents, const Indices& byte_strides)
      : data_(data, dtype, extents, byte_strides, 1) {}

  /// Not part of the stable interface.
  // NOLINTNEXTLINE(modernize-pass-by-value): a move would be a second copy
  explicit BasicView(const detail::ViewData& data) noexcept : data_(data) {}

  /// Converts a `View` to a `ConstView`.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  BasicView(const BasicView<Other>& other) noexcept : data_(other.raw()) {}

  [[nodiscard]] Void* data() const noexcept { return data_.data; }
  [[nodiscard]] DType dtype() const noexcept { return data_.dtype; }
  [[nodiscard]] int rank() const noexcept { return data_.extents.size(); }
  [[nodiscard]] const Indices& extents() const noexcept { return data_.extents; }
  [[nodiscard]] const Indices& byte_strides() const noexcept { return data_.strides; }
  /// Returns the number of elements.
  [[nodiscard]] std::int64_t size() const noexcept { return data_.count; }
  /// Returns the device that `on` has stated. If there is none, each copy asks the drivers that are
  /// already initialised where the memory is.
  [[nodiscard]] std::optional<Device> device() const noexcept { return data_.device; }
  [[nodiscard]] bool is_conjugated() const noexcept { return data_.conjugated; }
  [[nodiscard]] bool is_negated() const noexcept { return data_.negated; }
  [[nodiscard]] bool is_byte_swapped() const noexcept { return data_.byte_swapped; }
  /// Returns whether every element lies in the `bytes` bytes that start at `begin`. An empty view
  /// always does.
  [[nodiscard]] bool lies_within(const void* begin, std::size_t bytes) const noexcept {
    return data_.lies_within(begin, bytes);
  }

  /// Selects part of the array. Takes `all`, a `range` or an index for each of the leading axes,
  /// and keeps the other axes whole. An index drops its axis.
  template <std::convertible_to<Slice>... Slices>
  [[nodiscard]] BasicView slice(Slices... slices) const {
    return slice(std::array<Slice, sizeof...(Slices)>{Slice{slices}...});
  }
  [[nodiscard]] BasicView slice(std::span<const Slice> slices) const {
    return BasicView{data_.slice(slices)};
  }

  /// Reorders the axes: axis `i` of the result is axis `axes[i]` of this view.
  [[nodiscard]] BasicView permute(const Indices& axes) const {
    return BasicView{data_.permute(axes)};
  }
  /// Reverses the order of the axes.
  [[nodiscard]] BasicView transpose() const { return BasicView{data_.transpose()}; }
  /// Reverses the elements along one axis.
  [[nodiscard]] BasicView flip(int axis) const { return BasicView{data_.flip(axis)}; }
  /// Repeats axes of extent 1 and adds leading axes, by NumPy's rules.
  [[nodiscard]] BasicView broadcast(const Indices& extents) const {
    return BasicView{data_.broadcast(extents)};
  }
  /// Gives the same elements, enumerated in `order`, other extents. One extent may be -1, and is
  /// then inferred. Throws `shape_mismatch` if strides cannot express the result.
  [[nodiscard]] BasicView reshape(const Indices& extents, Order order = row_major) const {
    return BasicView{data_.reshape(extents, order)};
  }

  /// Returns a view whose values are the conjugates of this one's. The memory does not change: a
  /// copy conjugates as it reads or writes. Applying it twice gives the original view, as with
  /// `negated` and `byte_swapped`.
  [[nodiscard]] BasicView conjugated() const { return toggled(&detail::ViewData::conjugated); }
  /// Returns a view whose values are the negatives of this one's.
  [[nodiscard]] BasicView negated() const { return toggled(&detail::ViewData::negated); }
  /// Returns a view that reads and writes the same memory in the other byte order.
  [[nodiscard]] BasicView byte_swapped() const { return toggled(&detail::ViewData::byte_swapped); }

  /// Returns a view that states which device holds the memory. A copy checks that with the driver,
  /// unless both of its views state the host.
  [[nodiscard]] BasicView on(Device device) const {
    BasicView result = *this;
    result.data_.device = device;
    return result;
  }

  /// Not part of the stable interface.
  [[nodiscard]] const detail::ViewData& raw() const noexcept { return data_; }

 private:
  template <class T>
  friend auto view(T* data, const Indices& extents, const Indices& strides);

  BasicView(Void* data, DType dtype, const Indices& extents, const Indices& strides,
            std::int64_t bytes_per_step)
      : data_(data, dtype, extents, strides, bytes_per_step) {}

  [[nodiscard]] BasicView toggled(bool detail::ViewData::* flag) const {
    BasicView result = *this;
    result.data_.*flag = !(data_.*flag);
    return result;
  }

  detail::ViewData data_;
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

/// Is `ConstView` for a const element type, and `View` for any other.
template <class T>
using ViewOf = std::conditional_t<std::is_const_v<T>, ConstView, View>;

/// Views a dense array of `T`.
template <class T>
ViewOf<T> view(T* data, const Indices& extents, Order order = row_major) {
  return {data, dtype_of<T>, extents, order};
}

/// Views an array of `T` with strides in elements.
template <class T>
auto view(T* data, const Indices& extents, const Indices& strides) {
  return ViewOf<T>{data, dtype_of<T>, extents, strides, sizeof(T)};
}

}  // namespace ndcopy
