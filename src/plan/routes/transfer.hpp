// The questions that the routes between host and device ask of a copy.
#pragma once

#include "plan/estimate.hpp"
#include "plan/packing.hpp"
#include "plan/route.hpp"

namespace ndcopy::detail {

inline constexpr const char* pageable_reason = "the host memory is pageable";

class Transfer {
 public:
  explicit Transfer(const CopyRequest& request)
      : request_(request), host_side_(request.conditions.host_side()) {}

  [[nodiscard]] Side host_side() const { return host_side_; }
  [[nodiscard]] bool is_upload() const { return host_side_ == Side::src; }
  [[nodiscard]] const Endpoint& host() const { return request_.conditions.endpoint(host_side_); }
  [[nodiscard]] bool is_pinned() const { return host().memory == Memory::pinned; }
  [[nodiscard]] const LinkModel& link() const { return request_.machine().link; }

  [[nodiscard]] bool may_map() const { return request_.machine().may_map(request_.options); }
  [[nodiscard]] bool is_blocking_download() const {
    return request_.conditions.blocking && !is_upload();
  }
  [[nodiscard]] bool reads_host_destination() const {
    return request_.problem.op.reads_dst() && !is_upload();
  }

  /// Whether `part` is a move with rows long enough, and calls few enough, for DMA to fill the
  /// link.
  [[nodiscard]] bool suits_dma(const Problem& part) const {
    if (!part.op.is_move()) return false;
    const DmaPlan dma = plan_dma(part.layout, request_.machine().max_pitch);
    const int64_t rows = dma.box.rows * dma.box.planes;
    const bool has_long_rows = dma.box.row_bytes >= link().min_dma_row_bytes;
    if (dma.calls() == 1) return rows <= 16 || has_long_rows;
    return has_long_rows && dma.box.row_bytes * rows >= link().min_bytes_per_call;
  }

  /// Returns how DMA of this move competes. Many small calls would fill the driver's queue, and are
  /// left for a graph that nothing else can serve.
  [[nodiscard]] Fit fit_of_dma(const Layout& part) const {
    const int64_t calls = plan_dma(part, request_.machine().max_pitch).calls();
    const bool are_few = calls == 1 || part.count() / calls >= link().min_bytes_per_call;
    return are_few || request_.conditions.capturing ? Fit::by_time : Fit::only_if_forced;
  }

  /// Whether the host's runs are short, and start or end within cache lines.
  [[nodiscard]] bool has_short_ragged_runs() const {
    const int64_t line = request_.machine().host.line_bytes;
    const int64_t run = run_bytes(layout(), host_side_);
    return run <= link().max_short_ragged_bytes &&
           !(run % line == 0 && run_starts_align(layout(), host_side_, host().base, line));
  }

 private:
  [[nodiscard]] const Layout& layout() const { return request_.problem.layout; }

  const CopyRequest& request_;
  Side host_side_;
};

/// Whether a list's kernels may reach its host memory themselves.
inline bool may_map_list(const ListRequest& request) {
  const Conditions& conditions = request.conditions;
  return conditions.endpoint(conditions.host_side()).memory == Memory::pinned &&
         request.machine().may_map(request.options);
}

/// Gives a list's schedule that has a ring its threads and its chunks.
inline void size_list_chunks(const ListSize& size, const Conditions& conditions,
                             const Options& options, Schedule& schedule) {
  const int64_t usual = slot_bytes_for(size.packed_bytes, conditions, options);
  schedule.threads = packing_threads(conditions, options);
  schedule.least_chunk_bytes = size.least_chunk_bytes;
  schedule.chunk_bytes =
      round_up(std::clamp(usual, size.least_chunk_bytes, size.packed_bytes), slot_alignment);
}

}  // namespace ndcopy::detail
