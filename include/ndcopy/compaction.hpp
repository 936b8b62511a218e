// Gathers the columns that a mask selects into dense blocks, and scatters them back.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ndcopy/detail/spare.hpp"
#include "ndcopy/field.hpp"

namespace ndcopy {

namespace detail {
class CompactionState;
}

/// The options of a `Compaction`. Set them with designated initialisers, in this order.
struct CompactionOptions {
  /// The number of columns in a dense block. 0 means as many as in a block of the mask.
  std::int64_t columns_per_block = 0;
  /// Only the first `columns` columns of the mask can be selected. Set it if the last block is
  /// padded.
  std::optional<std::int64_t> columns = {};
  /// Only the columns of these blocks of the mask may be selected.
  Slice blocks = all;
  /// The axis of each field whose indices are its columns. By default it is the host array's
  /// fastest axis other than the block axis.
  std::optional<int> column_axis = {};
  detail::Spare<> spare = {};
};

/// A destination field and its source.
struct FieldPair {
  std::reference_wrapper<Field> dst;
  std::reference_wrapper<const Field> src;
};

/// Lists the columns that a mask selects. A column consists of all elements that have the same
/// block and the same index on the column axis.
///
/// A *full* field has the mask's blocks and columns. Its *dense* field holds only the selected
/// columns, one after another, in at least `blocks()` blocks of `columns_per_block()` columns.
/// Their other axes and extents are equal. Their types may differ, as in a copy.
///
/// A compaction is immutable and holds no device memory, so threads may share it. Each call holds
/// accesses to its fields while it runs. It throws `shape_mismatch`, `wrong_device`,
/// `unsupported_conversion` or `access_conflict` before it changes any element.
class NDCOPY_API Compaction {
 public:
  /// Reads the mask during the call, on a side where it is fresh if there is one, and so waits for
  /// work that writes the mask. The mask has a block axis and a column axis, and selects the
  /// columns at which it is true or not zero.
  ///
  /// A mask may have a third axis, of levels, and then selects single points: one level of one
  /// column. A full field must then have those levels next to its column axis, on the side towards
  /// its block axis, and a dense field lacks that axis. Each selected point becomes a dense column,
  /// ordered by block, then level, then column.
  explicit Compaction(const Field& mask, const CompactionOptions& options = {});

  // There is no move constructor, so that no compaction is ever left empty.
  Compaction(const Compaction&) = default;
  Compaction& operator=(const Compaction&) = default;
  ~Compaction() = default;

  /// Returns the number of selected columns.
  [[nodiscard]] std::int64_t count() const noexcept;
  /// Returns the number of columns in a dense block.
  [[nodiscard]] std::int64_t columns_per_block() const noexcept;
  /// Returns the number of dense blocks that hold the selected columns.
  [[nodiscard]] std::int64_t blocks() const noexcept;

  /// Creates a dense field with the types and options of `full`. Its elements are unspecified.
  [[nodiscard]] Field make_dense(const Field& full) const;

  /// Writes the first `blocks()` blocks of each dense `dst` from its full `src`, at `location`, and
  /// returns when that is complete. The rest of the last block repeats the last selected column.
  void gather(const std::vector<FieldPair>& pairs, Location location) const;
  /// Writes the selected columns of each full `dst` from its dense `src`, at `location`, and
  /// returns when that is complete. The other columns keep their values.
  void scatter(const std::vector<FieldPair>& pairs, Location location) const;

  /// Queues a `gather` on a stream of the fields' device, ordered as accesses on that stream are.
  void gather_async(const std::vector<FieldPair>& pairs, Location location,
                    const Stream& stream) const;
  /// Queues a `scatter` on a stream of the fields' device, ordered as accesses on that stream are.
  void scatter_async(const std::vector<FieldPair>& pairs, Location location,
                     const Stream& stream) const;

 private:
  std::shared_ptr<const detail::CompactionState> state_;
};

}  // namespace ndcopy
