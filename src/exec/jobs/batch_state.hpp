// Checks a batch, and sorts its entries into groups that each take one route.
#pragma once

#include <list>
#include <map>
#include <memory>

#include "device/placement.hpp"
#include "exec/jobs/scaled.hpp"
#include "exec/schedule_cache.hpp"
#include "ndcopy/batch.hpp"
#include "plan/batch_group.hpp"

namespace ndcopy::detail {

struct BatchState {
  struct Group {
    /// That of any member. Where one kernel does the copy, all three GPUs are the one that runs it.
    Placement placement;
    BatchGroup work;
  };
  /// An entry that runs as a plain copy.
  struct Alone {
    // NOLINTNEXTLINE(modernize-pass-by-value): moving a problem would copy it again
    Alone(const Problem& given, const Placement& found) : problem(given), placement(found) {}

    Problem problem;
    Placement placement;
    PlanSchedules schedules;
  };
  /// In a batch with coefficients, each entry runs as a scaled copy of its own.
  struct ScaledEntry {
    std::size_t number;
    ViewData dst;
    ViewData src;
    Problem problem;
    Placement placement;
  };
  struct Table {
    Table(int64_t total_bytes, int64_t entries) : contents(total_bytes, entries) {}

    BatchTable contents;
    /// A plan keeps its table on the device. Without this lease, each run uploads it, or
    /// passes it in the arguments of its launches.
    std::unique_ptr<ScratchPool::ResidentLease> resident;
  };

  /// Throws every refusal that does not depend on the stream.
  BatchState(const Batch& batch, const Options& given);

  /// Puts the tables on their devices, and waits for that.
  void make_resident();
  [[nodiscard]] Explanation explain() const;
  [[nodiscard]] bool is_idle() const { return groups.empty() && alone.empty() && scaled.empty(); }
  /// Makes the scaled entries' calls for one run, and throws what those refuse.
  [[nodiscard]] std::vector<SharedScaledCall> scaled_calls(const Conditions& call) const;

  Options options;
  Coefficients coefficients;
  std::size_t entries;
  Shapes shapes;
  std::list<Group> groups;
  std::list<Alone> alone;
  std::list<ScaledEntry> scaled;
  std::vector<Gpu*> gpus;
  std::map<const Gpu*, Table> tables;
};

}  // namespace ndcopy::detail
