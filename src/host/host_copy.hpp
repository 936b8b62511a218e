// Runs a planned copy within host memory, by handing its parts to the loops of its route.
#pragma once

#include <optional>

#include "host/bands.hpp"
#include "host/tiles.hpp"
#include "plan/host/host_plan.hpp"

namespace ndcopy::detail {

/// A planned copy within host memory, ready for threads to take parts of.
class HostCopy {
 public:
  /// `dst` and `src` are the bases. `layout` and `plan` must outlive this object.
  HostCopy(const Layout& layout, const ElementOp& op, const HostPlan& plan, std::byte* dst,
           const std::byte* src);
  HostCopy(const HostCopy&) = delete;
  HostCopy& operator=(const HostCopy&) = delete;

  /// Copies one of `parts` shares, which may be empty.
  void run(int part, int parts) const;

 private:
  void run_share(int part, int parts) const;
  void walk(const Layout& piece) const;
  /// Demotes the lines of some of a piece's `shares`, if the plan asks for that.
  void demote(const Layout& piece, int64_t begin, int64_t end, int64_t shares) const;

  const Layout& layout_;
  const HostPlan& plan_;
  std::byte* dst_;
  const std::byte* src_;
  std::optional<Converter> converter_;
  std::optional<HostBands> bands_;  // The tile route uses one of these two.
  std::optional<HostTiles> tiles_;
};

/// Runs a plan for this layout, with the worker pool if the plan says so.
void run_on_host(const Layout& layout, const ElementOp& op, const HostPlan& plan, std::byte* dst,
                 const std::byte* src);

}  // namespace ndcopy::detail
