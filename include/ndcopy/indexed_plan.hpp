// Copies many pairs of arrays by the same indices, such as the blocks of a paged cache in each
// layer.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "ndcopy/batch.hpp"

namespace ndcopy {

namespace detail {
class IndexedPairs;
}

/// Holds pairs of arrays that are checked once, and copied by new indices in each run. For each
/// pair, a run copies `dst[dst_indices[i]] = src[src_indices[i]]` along one axis, as `copy_indexed`
/// would. Pairs that differ only in their addresses share a launch.
///
/// The caller keeps the arrays allocated, and pinned if they were. Threads may share a plan. It may
/// be destroyed while its work is still running, and before a graph that has captured it.
class NDCOPY_API IndexedPlan {
 public:
  /// The indices of one side. With `std::nullopt`, that side uses the indices 0, 1, 2, ..., and its
  /// extent along the axis must equal the number of indices of the other side.
  using IndicesOrNone = std::optional<ConstView>;

  /// Plans the pairs, and waits for a table to reach the device. It touches no element. The two
  /// views of a pair may differ in extent only along `axis`. `Options::timer` must outlive the
  /// runs.
  ///
  /// Throws for any pair that `copy_indexed` would refuse, and throws `entries_conflict` if a
  /// destination shares bytes with either array of another pair.
  explicit IndexedPlan(const Batch& pairs, int axis = 0, const Options& options = {});

  // There is no move constructor, so that no plan is ever left empty.
  IndexedPlan(const IndexedPlan&) = default;
  IndexedPlan& operator=(const IndexedPlan&) = default;
  ~IndexedPlan() = default;

  /// Returns the number of pairs.
  [[nodiscard]] std::size_t size() const noexcept { return last_ - first_; }
  /// Returns a plan for the pairs `start` to `stop - 1`. It shares this plan's tables, so nothing
  /// is planned again. Throws `out_of_bounds`.
  [[nodiscard]] IndexedPlan slice(std::size_t start, std::size_t stop) const;

  /// Copies every pair. It reads its indices, waits and throws as `copy_indexed` does. At least one
  /// side must have indices. If an index on the host is out of range for any pair, no pair is
  /// written.
  void run(const IndicesOrNone& dst_indices, const IndicesOrNone& src_indices) const {
    submit(dst_indices, src_indices, {nullptr, true});
  }
  void run(const IndicesOrNone& dst_indices, const IndicesOrNone& src_indices,
           const Stream& stream) const {
    submit(dst_indices, src_indices, {&stream, true});
  }
  /// Queues a run on `stream`, as `copy_indexed_async` does.
  void run_async(const IndicesOrNone& dst_indices, const IndicesOrNone& src_indices,
                 const Stream& stream) const {
    submit(dst_indices, src_indices, {&stream, false});
  }

 private:
  void submit(const IndicesOrNone& dst_indices, const IndicesOrNone& src_indices,
              detail::Ordering ordering) const;

  std::shared_ptr<const detail::IndexedPairs> pairs_;
  std::size_t first_ = 0;
  std::size_t last_ = 0;
};

}  // namespace ndcopy
