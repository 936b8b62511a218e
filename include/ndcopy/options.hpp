// The options that every copy takes.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ndcopy/detail/spare.hpp"
#include "ndcopy/export.hpp"
#include "ndcopy/view.hpp"

namespace ndcopy {

class Timer;

/// The strategies by which a copy can be done. `docs/architecture.md` says when each is chosen.
enum class Route : unsigned char {
  automatic,  ///< The planner chooses the route.
  nothing,    ///< No element has to move.
  dense,      ///< One contiguous run of bytes is copied, within the host or one device.
  rows,       ///< Runs that are contiguous on both sides are copied, within the host or one device.
  tiles,      ///< Tiles are rearranged in cache or shared memory, within the host or one device.
  elements,   ///< One element or vector is copied at a time, within the host or one device.
  dma,        ///< The driver does 1-D, 2-D or 3-D copies.
  staged,     ///< Pinned memory goes by DMA through device scratch, with a kernel for each chunk.
  mapped,     ///< A kernel reads or writes pinned memory in place.
  packed,     ///< Host threads pack or unpack chunks in a ring of pinned scratch.
  buffered,   ///< The copy goes through a temporary array, because the views overlap.
  relayed,    ///< Chunks go from one device to another through pinned memory.
  batched,    ///< One kernel, or the host, works through a table of many copies.
};

/// Returns the enumerator's name, such as "tiles".
NDCOPY_API std::string_view to_string(Route route) noexcept;
/// Lists every route that the library knows, including `automatic`.
NDCOPY_API std::span<const Route> all_routes() noexcept;

/// A view that may be left out. It is made from a pointer to a `View` or a `ConstView`, or from
/// null. The view that it points to must outlive the call.
class OptionalView {
 public:
  OptionalView() = default;
  constexpr OptionalView(std::nullptr_t) noexcept {}
  template <class Void>
  OptionalView(const BasicView<Void>* view) noexcept
      : view_(view != nullptr ? &view->raw() : nullptr) {}

  /// Not part of the stable interface.
  [[nodiscard]] const detail::ViewData* raw() const noexcept { return view_; }

 private:
  const detail::ViewData* view_ = nullptr;
};

/// The options of a copy. Set them with designated initialisers, in this order:
/// `{.conjugate = true, .threads = 4}`.
struct Options {
  /// Conjugates complex values as they are copied.
  bool conjugate = false;
  /// The copy computes `dst = alpha * src + beta * dst`. `docs/batches.md` says in which type, and
  /// how it rounds.
  std::complex<double> alpha = 1;
  /// The factor of the destination's old value. If it is 0, the copy does not read `dst`.
  std::complex<double> beta = 0;
  /// Keeps kernels from accessing host memory, so that no streaming multiprocessor (SM) is occupied
  /// while a transfer waits for the bus.
  bool dma_only = false;
  /// The most SMs that each of the library's kernels may occupy. 0 lets the planner choose.
  int max_sms = 0;
  /// The most host threads to use; 0 means `host_threads()`.
  int threads = 0;
  /// The most bytes in one chunk of a transfer; 0 lets the planner choose.
  std::int64_t chunk_bytes = 0;
  /// Forces a route, for tests and measurements. If that route cannot do the copy, the call throws
  /// `route_unavailable`.
  Route route = Route::automatic;
  /// Receives the copy's duration. The timer need only outlive the call, or the runs of a plan.
  Timer* timer = nullptr;
  /// Lets a scatter apply the updates of a repeated index in any order, which can be much faster on
  /// a GPU. Floating-point sums may then differ from run to run; see `docs/batches.md`.
  bool any_order = false;
  /// Makes a gather or scatter treat a negative index as padding, and copy nothing for it.
  bool skip_negative = false;
  /// Stores the largest finite value in a floating-point destination in place of an infinity or an
  /// overflow. Other destinations ignore the option.
  bool saturate = false;
  /// The copy computes `dst = src * scale + bias`. Each of the two is an array of real numbers that
  /// broadcasts to the destination's extents, on the host or on the device of either array:
  /// `{.scale = &view}`. Keep their memory alive as long as the source's. `docs/conversions.md`
  /// says when they are read, and how the result rounds.
  OptionalView scale = nullptr;
  OptionalView bias = nullptr;
  detail::Spare<5> spare = {};
};

}  // namespace ndcopy
