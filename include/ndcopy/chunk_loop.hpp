// Loops that pass fields through a device in chunks, so that the fields may be larger than the
// device's memory.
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

/// Names a field and how a loop's kernel uses it. The loop uploads the field unless the intent is
/// `write`, and downloads it unless the intent is `read`.
struct FieldUse {
  std::reference_wrapper<Field> field;
  Intent intent;
};

/// The options of a `ChunkLoop`.
struct ChunkOptions {
  /// The number of blocks in a chunk. With 0, the loop chooses it from the size of a block.
  std::int64_t blocks = 0;
  /// The number of chunks on the device at one time. It takes at least 3 for upload, kernel and
  /// download to overlap.
  int slots = 4;
  detail::Spare<> spare = {};
};

/// The range of blocks that a loop passes to its kernel. It is valid only during that call.
class NDCOPY_API Chunk {
 public:
  /// Returns the chunk's first block.
  [[nodiscard]] std::int64_t start() const noexcept { return start_; }
  /// Returns the block after the chunk's last.
  [[nodiscard]] std::int64_t stop() const noexcept { return stop_; }
  /// Returns the stream on which to queue the kernel. Work on it runs after the chunk's upload.
  [[nodiscard]] const Stream& stream() const noexcept { return *stream_; }

  /// Returns the chunk's part of `field`: a dense array on the device, with the type and axis order
  /// of the field's mirror, whose blocks count from 0. Throws `invalid_argument` for a field that
  /// is not in the loop.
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

/// Passes fields through a few slots of device memory, so that one chunk is uploaded while the
/// kernel works on another and a third is downloaded. The loop reads and writes the fields' host
/// arrays, as an access on the host does. It neither allocates their mirrors nor keeps the fields
/// alive.
///
/// Only one run of a loop can be in progress at a time. Copies of a `ChunkLoop` refer to the same
/// loop, and destroying the last of them waits for its work.
class NDCOPY_API ChunkLoop {
 public:
  using Kernel = std::function<void(const Chunk&)>;

  /// Allocates the slots. The fields must have the same device and the same number of blocks.
  /// Throws `wrong_device`, `shape_mismatch` or `invalid_argument`.
  explicit ChunkLoop(const std::vector<FieldUse>& fields, const ChunkOptions& options = {});

  // There is no move constructor, so that no loop is ever left empty.
  ChunkLoop(const ChunkLoop&) = default;
  ChunkLoop& operator=(const ChunkLoop&) = default;
  ~ChunkLoop() = default;

  /// Calls `kernel` on this thread for each chunk in turn, so that it can queue its work on
  /// `stream`. Later work on `stream` waits until the last chunk is downloaded. If `kernel` throws,
  /// the earlier chunks are still downloaded, and the other blocks keep their values.
  void run_async(const Kernel& kernel, const Stream& stream) const;
  /// Does what `run_async` does, and returns when the last chunk is downloaded.
  void run(const Kernel& kernel, const Stream& stream) const;
  /// Runs on a stream that the loop owns, and returns when the last chunk is downloaded.
  void run(const Kernel& kernel) const;

  /// Returns the number of blocks in a chunk. The last chunk may have fewer.
  [[nodiscard]] std::int64_t blocks_per_chunk() const noexcept;

 private:
  std::shared_ptr<detail::ChunkLoopState> state_;
};

}  // namespace ndcopy
