// Plans, which check and plan a copy once and run it many times.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>

#include "ndcopy/copy.hpp"

namespace ndcopy {

namespace detail {
struct PlanState;
}

/// Describes how a blocking copy is done: its route, its driver calls and its scratch.
struct Explanation {
  Route route = Route::nothing;
  std::string reason;  ///< Why this route was chosen. The wording is not stable.
  std::string layout;  ///< The axes and strides after simplification. The wording is not stable.
  std::int64_t chunks = 0;
  std::int64_t driver_copies = 0;
  std::int64_t kernel_launches = 0;
  int host_threads = 0;
  std::int64_t pinned_scratch_bytes = 0;
  std::int64_t device_scratch_bytes = 0;
  std::int64_t pageable_scratch_bytes = 0;
};

/// Prints the explanation as a few lines of text.
NDCOPY_API std::ostream& operator<<(std::ostream& out, const Explanation& explanation);

/// A copy that is checked and simplified once, to run on any arrays with the same extents, strides,
/// types, flags and devices. Each run checks alignment, pinning and overlap again, and takes
/// another route if it must.
///
/// A plan is immutable and owns no scratch. Threads may share it, and it may be destroyed while its
/// work is still running.
class NDCOPY_API Plan {
 public:
  /// Plans the copy without touching an element. Throws for what `copy` would refuse.
  /// `Options::timer` must outlive the runs, and so must the memory of a scale and a bias, which
  /// each run reads.
  template <Writable Dst, Viewable Src>
  Plan(Dst&& dst, Src&& src, const Options& options = {})
      : state_(make(detail::as_view(dst).raw(), detail::as_view(src).raw(), options)) {}

  // There is no move constructor, so that no plan is ever left empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;
  ~Plan() = default;

  /// Copies, waits and throws as `copy` does. Throws `plan_mismatch` if the layout, type or device
  /// of a view differs from the planned one.
  template <Writable Dst, Viewable Src>
  void run(Dst&& dst, Src&& src) const {
    submit(detail::as_view(dst).raw(), detail::as_view(src).raw(), {nullptr, true});
  }

  /// Copies after the work already queued on `stream`, and returns when the copy is complete.
  template <Writable Dst, Viewable Src>
  void run(Dst&& dst, Src&& src, const Stream& stream) const {
    submit(detail::as_view(dst).raw(), detail::as_view(src).raw(), {&stream, true});
  }

  /// Queues the copy, as `copy_async` does. Keep both arrays alive until it is complete.
  template <Writable Dst, Viewable Src>
  void run_async(Dst&& dst, Src&& src, const Stream& stream) const {
    submit(detail::as_view(dst).raw(), detail::as_view(src).raw(), {&stream, false});
  }

  /// Describes the copy between the arrays that the plan was made with.
  [[nodiscard]] Explanation explain() const;

 private:
  static std::shared_ptr<const detail::PlanState> make(const detail::ViewData& dst,
                                                       const detail::ViewData& src,
                                                       const Options& options);
  void submit(const detail::ViewData& dst, const detail::ViewData& src,
              detail::Ordering ordering) const;

  std::shared_ptr<const detail::PlanState> state_;
};

}  // namespace ndcopy
