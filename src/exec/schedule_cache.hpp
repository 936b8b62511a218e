// Keeps schedules, so that a layout that is copied again is not planned again.
//
// A schedule fits another run of the same problem and options if the two have the same
// `ScheduleKey`: the same kinds of memory, alignment, overlap and ordering.
#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "plan/route.hpp"

namespace ndcopy::detail {

struct ScheduleKey {
  explicit ScheduleKey(const CopyRequest& request);

  /// The remainders of the two bases by `address_period`.
  std::uint32_t alignments;
  std::uint32_t flags;
  int threads;
  const Machine* machine;
  const Machine* dst_machine;
};

/// A schedule together with the runs that it fits.
class KeptSchedule {
 public:
  /// Plans the request, and throws what `plan_copy` throws.
  KeptSchedule(const CopyRequest& request, const ScheduleKey& key);

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] bool fits(const ScheduleKey& key) const {
    return key.flags == key_.flags && key.threads == key_.threads && key.machine == key_.machine &&
           key.dst_machine == key_.dst_machine &&
           (key.alignments == key_.alignments || fits_any_alignment_);
  }

 private:
  ScheduleKey key_;
  bool fits_any_alignment_;
  Schedule schedule_;
};

/// Keeps the schedules of one problem with one set of options, for a `Plan` that threads share.
class PlanSchedules {
 public:
  PlanSchedules() = default;
  PlanSchedules(const PlanSchedules&) = delete;
  PlanSchedules& operator=(const PlanSchedules&) = delete;
  ~PlanSchedules();

  /// Returns the request's schedule, and plans it on first use. If there is no room to keep it,
  /// `spare` owns it.
  const Schedule& get(const CopyRequest& request, std::unique_ptr<KeptSchedule>& spare) const;

 private:
  /// Eight alignments of 8-byte elements, blocking or not, are more than most programs have.
  mutable std::array<std::atomic<const KeptSchedule*>, 16> kept_{};
};

/// Whether planning the request takes longer than looking for it in the process's cache.
inline bool is_worth_caching(const CopyRequest& request) {
  const Problem& problem = request.problem;
  const Where where = request.conditions.where();
  if (problem.empty) return false;
  // Several routes estimate their time for a transfer, however simple its layout is.
  if (is_one_run(problem.layout, problem.op)) return where == Where::host_device;
  // On the host, only the choice of a tile is slow.
  return where != Where::host || problem.layout.count() >= request.machine().host.min_tiled_pieces *
                                                               problem.layout.row_length();
}

/// Returns the request's schedule from a small cache of recent copies, or plans it and adds it.
std::shared_ptr<const Schedule> cached_schedule(const CopyRequest& request);

}  // namespace ndcopy::detail
