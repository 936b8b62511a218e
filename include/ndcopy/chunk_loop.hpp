// Fields that pass through a device in chunks, and so may be larger than it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "ndcopy/detail/spare.hpp"
#include "ndcopy/field.hpp"

namespace ndcopy {

namespace detail {
class ChunkLoopState;
}

/// A field of a loop. It goes up unless it is only written, and comes back unless it is only read.
struct FieldUse {
  std::reference_wrapper<Field> field;
  Intent intent;
};

struct ChunkOptions {
  /// The blocks in a chunk; 0 chooses by their size.
  std::int64_t blocks = 0;
  /// The chunks on the device at one time. Upload, kernel and download overlap from 3 on.
  int slots = 4;
  detail::Spare<> spare = {};
};

/// What a loop gives its kernel. Valid during that call.
class NDCOPY_API Chunk {
 public:
  /// The blocks, from `start` up to but without `stop`.
  [[nodiscard]] std::int64_t start() const noexcept { return start_; }
  [[nodiscard]] std::int64_t stop() const noexcept { return stop_; }
  /// Where to queue the work. The chunk arrives in the order of this stream.
  [[nodiscard]] const Stream& stream() const noexcept { return *stream_; }

  /// These blocks of one field, counted from 0: a dense array on the device, in the type and order
  /// of its mirror. Throws `invalid_argument` for a field that is not in the loop.
  WriteAccess operator[](const Field& field) const;

 private:
  friend class detail::ChunkLoopState;
  Chunk(const detail::ChunkLoopState& loop, const Stream& stream, std::int64_t start,
        std::int64_t stop) noexcept
      : loop_(&loop), stream_(&stream), start_(start), stop_(stop) {}

  const detail::ChunkLoopState* loop_;
  const Stream* stream_;
  std::int64_t start_;
  std::int64_t stop_;
};

/// Passes fields through a few slots of device memory, so that one chunk goes up while the kernel
/// works on another and a third comes back. It works on the fields' host arrays, as an access
/// there does, and neither allocates their mirrors nor keeps the fields alive.
///
/// It runs once at a time. Copies of a loop share it, and the last waits for its work.
class NDCOPY_API ChunkLoop {
 public:
  using Kernel = std::function<void(const Chunk&)>;

  /// Allocates the slots. The fields must have one device and equally many blocks: throws
  /// `wrong_device`, `shape_mismatch` or `invalid_argument`.
  explicit ChunkLoop(const std::vector<FieldUse>& fields, const ChunkOptions& options = {});

  // Copying only, so that no loop is ever left empty.
  ChunkLoop(const ChunkLoop&) = default;
  ChunkLoop& operator=(const ChunkLoop&) = default;
  ~ChunkLoop() = default;

  /// Calls `kernel` on this thread for each chunk in turn, to queue its work on `stream`, which
  /// passes the loop when the last chunk is back. If `kernel` throws, the earlier chunks come back,
  /// and the other blocks keep their values.
  void run_async(const Kernel& kernel, const Stream& stream) const;
  /// As above, but returns when the last chunk is back.
  void run(const Kernel& kernel, const Stream& stream) const;
  /// As above, on a stream of the loop's own.
  void run(const Kernel& kernel) const;

  /// The blocks in each chunk but the last.
  [[nodiscard]] std::int64_t blocks_per_chunk() const noexcept;

 private:
  std::shared_ptr<detail::ChunkLoopState> state_;
};

}  // namespace ndcopy
