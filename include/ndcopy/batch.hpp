// Batches, which do many copies in one call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "ndcopy/plan.hpp"

namespace ndcopy {

class Batch;

namespace detail {
struct BatchState;
class BatchSorter;
NDCOPY_API void copy_batch(const Batch& batch, Ordering ordering, const Options& options);
}  // namespace detail

/// A list of copies, of any shapes, layouts, types and devices. It does not own their memory.
/// Building a batch touches neither that memory nor a driver; the entries are checked when the
/// batch is run or planned.
///
/// Entries run in no particular order. They may read the same bytes, but no entry may write a byte
/// that another reads or writes.
class NDCOPY_API Batch {
 public:
  Batch() = default;
  /// Makes a batch from pairs of a destination and its source.
  Batch(std::initializer_list<std::pair<View, ConstView>> entries) {
    for (const auto& [dst, src] : entries) add(dst, src);
  }

  /// Appends a copy from `src` to `dst`.
  template <Writable Dst, Viewable Src>
  void add(Dst&& dst, Src&& src) {
    append(detail::as_view(dst).raw(), detail::as_view(src).raw());
  }

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  /// Returns the destination of an entry. Throws `out_of_bounds` if there is no such entry.
  [[nodiscard]] View dst(std::size_t entry) const;
  /// Returns the source of an entry. Throws `out_of_bounds` if there is no such entry.
  [[nodiscard]] ConstView src(std::size_t entry) const;

 private:
  friend class detail::BatchSorter;

  /// Stores a view without the room for 32 axes that a `View` has.
  struct Packed {
    std::byte* data;
    std::optional<Device> device;
    std::size_t first_number;  // Its extents, and then its strides.
    DType dtype;
    unsigned char rank;
    bool conjugated;
    bool negated;
    bool byte_swapped;
  };

  void append(const detail::ViewData& dst, const detail::ViewData& src);
  [[nodiscard]] NDCOPY_HIDDEN detail::ViewData unpack(std::size_t entry, bool source) const;

  std::vector<std::pair<Packed, Packed>> entries_;
  std::vector<std::int64_t> numbers_;
};

/// Does every copy of the batch in a few launches, as `copy` would with these options, and returns
/// when all are complete. The copies run after the work already queued on the default streams of
/// their devices.
///
/// Before it writes anything, the call throws `entries_conflict` if entries conflict, or the error
/// with which `copy` would refuse an entry. Because it waits for the stream, it also throws at its
/// end if an earlier gather or scatter on that stream met an index that is out of range.
inline void copy_batch(const Batch& batch, const Options& options = {}) {
  detail::copy_batch(batch, {nullptr, true}, options);
}

/// Does the batch after the work already queued on `stream`, which may belong to any entry's
/// device, and returns when it is complete.
inline void copy_batch(const Batch& batch, const Stream& stream, const Options& options = {}) {
  detail::copy_batch(batch, {&stream, true}, options);
}

/// Queues the batch on `stream`, as `copy_async` queues a copy. Keep the arrays alive until the
/// copies are complete. `batch` itself is read only during the call.
inline void copy_batch_async(const Batch& batch, const Stream& stream,
                             const Options& options = {}) {
  detail::copy_batch(batch, {&stream, false}, options);
}

/// A batch that is checked once, to run many times on the same memory. Its tables stay on the
/// device. The caller keeps the arrays allocated, and pinned if they were.
///
/// Threads may share a plan. It may be destroyed while its work is still running, and before a
/// graph that has captured it.
class NDCOPY_API BatchPlan {
 public:
  /// Plans the batch, and waits for its tables to reach the device. It touches no element, and
  /// throws for what `copy_batch` would refuse. `Options::timer` must outlive the runs, and so must
  /// the memory of a scale and a bias, which each run reads.
  explicit BatchPlan(const Batch& batch, const Options& options = {});

  // There is no move constructor, so that no plan is ever left empty.
  BatchPlan(const BatchPlan&) = default;
  BatchPlan& operator=(const BatchPlan&) = default;
  ~BatchPlan() = default;

  /// Runs the plan. It waits and throws as `copy_batch` does.
  void run() const { submit({nullptr, true}); }
  void run(const Stream& stream) const { submit({&stream, true}); }
  /// Queues a run on `stream`, as `copy_batch_async` does.
  void run_async(const Stream& stream) const { submit({&stream, false}); }

  /// Describes the work of one blocking run.
  [[nodiscard]] Explanation explain() const;

 private:
  void submit(detail::Ordering ordering) const;

  std::shared_ptr<const detail::BatchState> state_;
};

}  // namespace ndcopy
