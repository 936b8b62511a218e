// A run: pack, post the messages, copy the own part; then wait and unpack.
#pragma once

#include <exception>
#include <memory>

#include "mpi/communicator.hpp"
#include "mpi/fail.hpp"
#include "mpi/steps.hpp"

namespace ndcopy::mpi::detail {

class Runner {
 public:
  /// Collective.
  explicit Runner(MPI_Comm parent) : comm_(parent) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  ~Runner() {
    // NOLINTNEXTLINE(bugprone-unused-return-value): MPI may still use the buffers
    if (!settle()) steps_.release();
  }

  [[nodiscard]] Communicator& comm() { return comm_; }
  void adopt(Steps steps) { steps_ = std::make_unique<Steps>(std::move(steps)); }
  [[nodiscard]] const Traffic& traffic() const { return steps_->traffic; }

  void start(const Stream* stream) {
    require(Phase::idle, "the exchange is started already; finish it first");
    // Before any message, so that a refusal leaves the exchange as it was.
    for (const Step& step : steps_->pack) step.run(stream);
    phase_ = Phase::broken;
    for (const Slot& slot : steps_->receives) {
      comm_.receive(slot.peer, Tag::data, slot.data, slot.bytes);
    }
    for (const Slot& slot : steps_->sends) comm_.send(slot.peer, Tag::data, slot.data, slot.bytes);
    for (const Step& step : steps_->own) step.run(stream);
    phase_ = Phase::started;
  }

  [[nodiscard]] bool ready() {
    require(Phase::started, not_started);
    phase_ = Phase::broken;
    const bool complete = comm_.test();
    phase_ = Phase::started;
    return complete;
  }

  void finish(const Stream* stream) {
    require(Phase::started, not_started);
    phase_ = Phase::broken;
    comm_.wait();
    phase_ = Phase::idle;
    for (const Step& step : steps_->unpack) step.run(stream);
  }

 private:
  /// It is `broken` during each call that may throw with messages in flight, and so stays if one
  /// does.
  enum class Phase : unsigned char { idle, started, broken };

  static constexpr const char* not_started = "the exchange is not started; start it first";

  void require(Phase phase, const char* otherwise) const {
    require_running_mpi();
    if (phase_ == Phase::broken) {
      fail(ErrorCode::backend_failure, "an earlier run of the exchange failed; plan it again");
    }
    if (phase_ != phase) fail(ErrorCode::invalid_argument, otherwise);
  }

  /// Whether MPI is done with the buffers. After a failure the peers may never answer.
  bool settle() noexcept {
    if (phase_ == Phase::idle || !mpi_is_running()) return true;
    try {
      if (phase_ == Phase::broken || std::uncaught_exceptions() > 0) return comm_.test();
      comm_.wait();
      return true;
    } catch (...) {
      return false;
    }
  }

  Communicator comm_;
  std::unique_ptr<Steps> steps_;
  Phase phase_ = Phase::idle;
};

}  // namespace ndcopy::mpi::detail
