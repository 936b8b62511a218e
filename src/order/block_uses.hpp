// Tracks the work that may still use a block of a pool, in streams of any GPU and of the host.
#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "device/gpu.hpp"
#include "ndcopy/stream.hpp"
#include "order/host_queue.hpp"

namespace ndcopy::detail {

/// A stream of either kind, as it was found at one moment.
struct BlockUser {
  /// Describes a user with no stream, whose work is done at once.
  BlockUser() = default;
  explicit BlockUser(const Stream& given);

  /// Returns the same stream as it is now.
  [[nodiscard]] BlockUser now() const;

  Gpu* gpu = nullptr;
  std::optional<Stream> gpu_stream;
  StreamInfo info{};
  /// A host stream is known by a mark, because dropping a copy of the stream may wait for its work.
  HostQueue::Mark host_mark;
};

/// The uses of one block. Several threads may add uses at once, but only while the block is in a
/// buffer. The other methods are for a cached block, and need its pool's lock.
class BlockUses {
 public:
  /// Adds the work that was queued on the stream before `user` was made.
  void add(const BlockUser& user);
  /// Adds all the work that `gpu` has now. Its back end must have `record_context_event`.
  void add_whole_device(Gpu& gpu, const std::shared_ptr<WholeDeviceEvent>& end);

  /// Returns whether each use has passed or is in the user's own stream. With `Polling::off` it
  /// does not call the driver, and so may answer false for a use that has passed.
  bool allow(const BlockUser& user, Polling polling);
  /// Returns whether waiting will end all uses. It will not end those of a graph.
  bool will_pass();

 private:
  struct OnGpu {
    explicit OnGpu(Gpu& owner) : gpu(&owner) {}

    Gpu* gpu;
    InFlight::Resource resource;
  };

  InFlight::Resource& resource_on(Gpu& gpu);

  std::mutex mutex_;
  std::list<OnGpu> on_gpus_;
  std::vector<HostQueue::Mark> on_host_;
};

}  // namespace ndcopy::detail
