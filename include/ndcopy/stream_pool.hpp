// A pool of streams, for work that should not queue behind unrelated work.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "ndcopy/stream.hpp"

namespace ndcopy {

namespace detail {
struct StreamPoolState;
}

/// Hands out idle streams of one device. A stream is idle if nobody holds it and its work is
/// complete. Copies of a `StreamPool` refer to the same pool.
class NDCOPY_API StreamPool {
 public:
  /// Holds one stream of the pool. Destroying the lease returns the stream, and does not wait for
  /// its work. A lease may outlive the pool.
  class Lease {
   public:
    Lease(Lease&&) noexcept = default;
    Lease& operator=(Lease&& other) noexcept;
    ~Lease();

    [[nodiscard]] const Stream& stream() const noexcept { return stream_; }
    operator const Stream&() const noexcept { return stream_; }

   private:
    friend class StreamPool;
    NDCOPY_HIDDEN Lease(std::shared_ptr<detail::StreamPoolState> pool, std::size_t slot) noexcept;

    std::shared_ptr<detail::StreamPoolState> pool_;
    std::size_t slot_;
    Stream stream_;
  };

  /// Creates streams only as they are needed. Throws `invalid_argument` if `max_streams` is
  /// below 1.
  explicit StreamPool(Device device, int max_streams = 16, Priority priority = Priority::normal);

  // There is no move constructor, so that no pool is ever left empty.
  StreamPool(const StreamPool&) = default;
  StreamPool& operator=(const StreamPool&) = default;
  ~StreamPool() = default;

  /// Leases an idle stream or a new one. Returns nothing if `max_streams` are busy. Does not wait.
  [[nodiscard]] std::optional<Lease> try_acquire() const;
  /// Leases a stream, and waits for one to become idle if all are busy. It never returns if the
  /// caller itself holds them all.
  [[nodiscard]] Lease acquire() const;

 private:
  std::shared_ptr<detail::StreamPoolState> state_;
};

}  // namespace ndcopy
