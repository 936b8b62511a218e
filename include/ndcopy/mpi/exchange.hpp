// Redistribution and halo exchange of arrays that are distributed over MPI ranks.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <vector>

#include "ndcopy/detail/spare.hpp"
#include "ndcopy/error.hpp"
#include "ndcopy/mpi/decomposition.hpp"
#include "ndcopy/stream.hpp"

namespace ndcopy::mpi {

namespace detail {
class Runner;
}

/// Says whether ndcopy may pass device memory to MPI. OpenCL memory has no addresses, so it is
/// always staged.
enum class GpuAware : unsigned char {
  /// `NDCOPY_MPI_GPU_AWARE` decides. If it is not set, MPI gets CUDA memory only where it is known
  /// to support that.
  automatic,
  no,  ///< Messages are staged in pinned memory.
  yes,
};

/// The options of an exchange, which may differ between ranks. Set them with designated
/// initialisers, in this order.
struct Options {
  GpuAware gpu_aware = GpuAware::automatic;
  /// Sends a rank's own part to itself as a message, for tests and measurements.
  bool own_through_mpi = false;
  /// The most host threads that pack and unpack; 0 means `host_threads()`.
  int threads = 0;
  /// Sends all data in MPI messages, and shares no memory with the other ranks of this node.
  bool messages_only = false;
  ndcopy::detail::Spare<> spare = {};
};

/// Counts what one run moves on this rank.
struct Traffic {
  std::int64_t ranks_sent_to = 0;
  std::int64_t ranks_received_from = 0;
  std::int64_t bytes_sent = 0;
  std::int64_t bytes_received = 0;
  std::int64_t bytes_copied = 0;  ///< The bytes copied directly from the rank's own part.
  Memory send_memory = Memory::pageable;
  Memory receive_memory = Memory::pageable;
  std::int64_t bytes_shared = 0;  ///< The part of `bytes_sent` that goes through shared memory.
};

/// A planned exchange among ranks, to run many times on the same arrays, which the caller keeps
/// allocated. It owns a communicator, and buffers for all that the rank sends and receives. Ranks
/// may destroy their exchanges in any order. The communicator is freed when the same ranks next
/// plan an exchange, or else by `MPI_Finalize`.
///
/// Every rank must start the exchange the same number of times. Only one thread may use it at a
/// time, and only that thread calls MPI. An error during a run is thrown on this rank alone, and
/// may leave other ranks waiting.
class NDCOPY_API Exchange {
 public:
  /// Makes an empty exchange, like one that was moved from. Its calls throw `invalid_argument`.
  Exchange() noexcept;
  /// Not part of the stable interface.
  NDCOPY_HIDDEN explicit Exchange(std::unique_ptr<detail::Runner> runner) noexcept;
  Exchange(Exchange&& other) noexcept;
  Exchange& operator=(Exchange&& other) noexcept;
  /// Waits for the messages of a run that was not finished, and discards them. While an exception
  /// unwinds the stack it does not wait, as that could hang, and leaves their buffers to MPI. It
  /// may run after `MPI_Finalize`.
  ~Exchange();

  /// Does `start` and then `finish`, except that a GPU may unpack some messages while others are
  /// being sent.
  void run() { complete(nullptr); }
  void run(const Stream& stream) { complete(&stream); }

  /// Packs and posts the messages, after the work already queued on `stream`, or else on the
  /// devices' default streams. Returns once it has read all its sources, and waits for no other
  /// rank. Do not touch the elements that the exchange writes until `finish` returns. Throws
  /// `invalid_argument` if the exchange is already started.
  void start() { begin(nullptr); }
  void start(const Stream& stream) { begin(&stream); }

  /// Returns whether `finish` could return without waiting for another rank. Many MPI libraries
  /// move large messages only during MPI calls, so call this now and then in a long computation.
  [[nodiscard]] bool ready();

  /// Waits for the messages, and unpacks them after the work already queued on `stream`, or else on
  /// the default streams. Returns when the destinations are written. Throws `invalid_argument`
  /// unless the exchange is started.
  void finish() { end(nullptr); }
  void finish(const Stream& stream) { end(&stream); }

  [[nodiscard]] Traffic traffic() const;

 private:
  void complete(const Stream* stream);
  void begin(const Stream* stream);
  void end(const Stream* stream);

  std::unique_ptr<detail::Runner> runner_;
};

/// Plans a redistribution of a global array of `extents`. A run fills each wanted part from the
/// parts that the ranks hold, and converts as `copy` does. No element may be held twice, and each
/// wanted element must be held. Wanted parts may overlap held ones in memory, because those are
/// read first.
///
/// The call is collective over `comm`, and touches no element. If any rank fails or the ranks
/// disagree, all throw the same `Error`.
[[nodiscard]] NDCOPY_API Exchange plan_redistribution(MPI_Comm comm, const Indices& extents,
                                                      const std::vector<Part>& wanted,
                                                      const std::vector<ConstPart>& held,
                                                      const Options& options = {});

/// Plans an exchange that fills the halos of `fields`, or accumulates them. Each view covers the
/// interior and its halo. Any axes after the grid's, such as components, are sent whole. The halo
/// beyond an edge that is not periodic is not written. A field must have the same type on every
/// rank.
///
/// The call is collective, and throws as `plan_redistribution` does.
[[nodiscard]] NDCOPY_API Exchange plan_halo(MPI_Comm comm, const Halo& halo,
                                            const std::vector<View>& fields,
                                            const Options& options = {});

/// Makes every rank's planning throw `failure` as an `Error`. If preparing the arguments fails on
/// this rank, call this in place of the `plan_redistribution` or `plan_halo` that the other ranks
/// are calling, so that they are not left waiting.
[[noreturn]] NDCOPY_API void refuse_together(MPI_Comm comm, const std::exception_ptr& failure);

/// Returns whether the program is between `MPI_Init` and `MPI_Finalize`, as planning and running
/// require.
[[nodiscard]] NDCOPY_API bool is_running() noexcept;

}  // namespace ndcopy::mpi
