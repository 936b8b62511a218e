// Buffers that track their readers and writers, and make streams wait for each other as needed.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "ndcopy/access.hpp"
#include "ndcopy/buffer.hpp"
#include "ndcopy/copy.hpp"
#include "ndcopy/pool.hpp"

namespace ndcopy {
namespace detail {

struct TrackedState;

/// The untyped part of a `Tracked`.
class NDCOPY_API TrackedMemory {
 public:
  /// Keeps `owner` until no work uses `array`.
  TrackedMemory(std::shared_ptr<void> owner, const View& array, void* native);
  /// `owner` holds a pool's buffer, which was allocated for `stream`.
  TrackedMemory(std::shared_ptr<void> owner, const View& array, void* native, const Stream& stream);
  TrackedMemory(TrackedMemory&&) noexcept = default;
  TrackedMemory& operator=(TrackedMemory&&) noexcept = default;
  ~TrackedMemory() = default;

  [[nodiscard]] Grant acquire(bool writes, const Stream* stream) const;
  void synchronize() const;
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] Device device() const noexcept;

 private:
  std::shared_ptr<TrackedState> state_;
};

}  // namespace detail

/// A buffer whose memory is reached only through accesses. A read waits for the earlier writes, and
/// a write waits for all earlier accesses. Nothing else waits.
///
/// The memory is freed when the buffer and all its accesses are destroyed. Freeing waits for their
/// work, unless the memory is from a pool.
template <class T>
class Tracked {
 public:
  /// Takes over a buffer, owned or borrowed. No queued work may be using it.
  explicit Tracked(Buffer<T> buffer) : memory_(adopt(std::move(buffer))) {}
  /// Allocates as `Buffer` does.
  Tracked(Device device, std::size_t count, Memory memory = Memory::device)
      : Tracked(Buffer<T>{device, count, memory}) {}
  /// Allocates from a pool in the order of `stream`, so the first access waits for the work already
  /// queued there. The stream is not used after the call. Freeing such a buffer waits for nothing.
  Tracked(const MemoryPool& pool, std::size_t count, const Stream& stream)
      : memory_(adopt(pool.allocate<T>(count, stream), stream)) {}

  /// Begins a read of all the elements, as one axis, for work on `stream`, which may belong to any
  /// device. The stream waits for earlier writes; the caller does not. Throws `access_conflict`
  /// while a write access is live.
  [[nodiscard]] ReadAccess read(const Stream& stream) const {
    return ReadAccess{memory_.acquire(false, &stream)};
  }
  /// Begins an access that may write and read, for work on `stream`. The stream waits for all
  /// earlier accesses. Throws `access_conflict` while any other access is live.
  WriteAccess write(const Stream& stream) { return WriteAccess{memory_.acquire(true, &stream)}; }

  /// Begins a read, and blocks until the earlier writes are complete.
  [[nodiscard]] ReadAccess read() const { return ReadAccess{memory_.acquire(false, nullptr)}; }
  /// Begins an access that may write and read, and blocks until all earlier accesses are complete.
  WriteAccess write() { return WriteAccess{memory_.acquire(true, nullptr)}; }

  /// Blocks until the work of the accesses that have ended is done.
  void synchronize() const { memory_.synchronize(); }

  [[nodiscard]] std::size_t size() const noexcept { return memory_.size(); }
  /// Returns the device that holds the elements. For pinned memory that is the host.
  [[nodiscard]] Device device() const noexcept { return memory_.device(); }

 private:
  template <class... PoolStream>
  static detail::TrackedMemory adopt(Buffer<T>&& buffer, const PoolStream&... stream) try {
    const auto owner = std::make_shared<Buffer<T>>(std::move(buffer));
    return {owner, owner->view(), owner->native(), stream...};
  } catch (const std::bad_alloc&) {
    throw Error{ErrorCode::out_of_memory,
                "host: an allocation for a tracked buffer failed; free some memory"};
  }

  detail::TrackedMemory memory_;
};

/// Queues a copy between two tracked buffers, in order with their other accesses. They may be the
/// same buffer. To copy a part, another shape, or an array that is not tracked, take the accesses
/// yourself and pass them or their views to `copy_async`.
template <class Dst, class Src>
void copy_async(Tracked<Dst>& dst, const Tracked<Src>& src, const Stream& stream,
                const Options& options = {}) {
  if (static_cast<const void*>(&dst) == &src) {
    WriteAccess both = dst.write(stream);
    copy_async(both, both, stream, options);
    return both.release();
  }
  ReadAccess from = src.read(stream);
  WriteAccess to = dst.write(stream);
  copy_async(to, from, stream, options);
  to.release();
  from.release();
}

/// Copies between two tracked buffers in the same way, and returns when the copy is complete.
template <class Dst, class Src>
void copy(Tracked<Dst>& dst, const Tracked<Src>& src, const Options& options = {}) {
  if (static_cast<const void*>(&dst) == &src) {
    const WriteAccess both = dst.write();
    return copy(both, both, options);
  }
  const ReadAccess from = src.read();
  copy(dst.write(), from, options);
}

}  // namespace ndcopy
