// One call from Python: its arrays, the streams that they bring, and the running of its work.
//
// Each array may bring streams of its own. The work runs on the stream that the caller gave, or
// else on the first of those. It waits for the others, and if the call does not block, they then
// wait for it.
//
// Python raises KeyboardInterrupt, or whatever else a signal handler throws, only between two
// bytecodes. No bytecode runs between the submission of async work and the point where its arrays
// are in the list of pending work, so an interrupt cannot separate the two.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "events.hpp"
#include "readers.hpp"
#include "streams.hpp"

namespace core {

/// Calls the library with a stream and whether to block. It runs without the GIL.
using Work = std::function<void(const nd::Stream& stream, bool blocking)>;

class Call {
 public:
  /// A call that only makes a plan touches no element, so more is allowed of it.
  enum class Purpose : unsigned char { run, plan };

  /// `stream` is the caller's argument of that name.
  explicit Call(nb::handle stream, Purpose purpose = Purpose::run);

  /// A call with the same stream argument and no arrays yet, for arrays that may turn out to need
  /// no ordering with this one's.
  [[nodiscard]] Call sibling() const;
  /// Takes over the arrays of a sibling.
  void merge(Call&& other);

  /// Checks an array, and notes what it needs of ordering and lifetime.
  Operand read(nb::handle array, Role role) {
    Operand operand = reader_of(array).read(array, role, *this);
    count(operand);
    return operand;
  }
  /// Notes the size and the device of an operand that has not come from `read`.
  void count(const Operand& operand) noexcept;
  /// Notes the size of arrays that a plan has read earlier.
  void count_bytes(double bytes) noexcept { bytes_ += bytes; }
  [[nodiscard]] double bytes() const noexcept { return bytes_; }

  /// Waits for the async copies of each `ndcopy.Array` that has been read, so that the CPU can read
  /// it.
  void wait_for_earlier_copies() const;

  /// The stream that the caller gave. It is null for none, and for a bare handle.
  [[nodiscard]] Ref<Stream> given_stream() const;

  /// Does the work, after all that it must follow. A blocking call returns no event. Any other
  /// keeps its arrays alive until the stream has passed the work, however the call ends.
  template <class Function>
  Ref<Event> run(bool blocking, const Function& work) {
    return run_work(blocking, std::cref(work));
  }

  // The rest is for readers.

  /// None, an `ndcopy.Stream`, or a CUDA handle, which does not say what device it belongs to.
  [[nodiscard]] nb::handle stream_argument() const noexcept { return stream_argument_; }
  [[nodiscard]] bool only_plans() const noexcept { return purpose_ == Purpose::plan; }
  /// Whether the reader must pass its framework's current stream on the device to `follow`. It need
  /// not if it has already done so, or if the caller gave a stream, which replaces the current
  /// ones.
  bool needs_current_stream(const Reader& reader, nd::Device device);
  /// Orders the work after the earlier work of `stream`, and before its later work.
  void follow(const Ref<Stream>& stream);
  /// Orders the work after the array's earlier copies, and before its later users.
  void follow(const Ref<Array>& array);

  Kept kept;
  TorchState torch;

 private:
  Call() = default;

  Ref<Event> run_work(bool blocking, const Work& work);
  void add_stream_argument();
  void wait_for_others() const;
  void submit(const Work& work, const Stream& stream, bool blocking);
  Ref<Event> queue(const Work& work);

  nb::object stream_argument_ = nb::none();
  Purpose purpose_ = Purpose::run;
  /// Each comes once. When the work runs, the first is the one that it runs on.
  std::vector<Ref<Stream>> streams_;
  std::vector<InFlight> earlier_copies_;
  std::vector<std::pair<const Reader*, nd::Device>> asked_for_stream_;
  /// The device of the first array that is on a GPU, or else the host.
  nd::Device first_gpu_;
  bool uses_host_ = false;
  /// The size of all the arrays. It is a `double` because broadcast views could overflow a sum.
  double bytes_ = 0;
};

}  // namespace core
