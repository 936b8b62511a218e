#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "ndcopy/stream.hpp"

namespace ndcopy {

namespace detail {
struct StreamPoolState;
}

/// Hands out streams of one device that are idle: nobody holds them, and their work is done. So
/// new work never queues behind unrelated work. Copies of a pool share it.
class NDCOPY_API StreamPool {
 public:
  /// Holds one stream until it is destroyed, which does not wait. It may outlive the pool.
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

  // Copying only, so that no pool is ever left empty.
  StreamPool(const StreamPool&) = default;
  StreamPool& operator=(const StreamPool&) = default;
  ~StreamPool() = default;

  /// An idle stream, or a new one, or nothing if `max_streams` are busy. Does not wait.
  [[nodiscard]] std::optional<Lease> try_acquire() const;
  /// Waits until a stream is idle, so the caller must not itself hold them all.
  [[nodiscard]] Lease acquire() const;

 private:
  std::shared_ptr<detail::StreamPoolState> state_;
};

}  // namespace ndcopy
