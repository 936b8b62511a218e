#include "plan/estimate.hpp"

#include <algorithm>

#include "plan/gpu/dma_plan.hpp"
#include "plan/packing.hpp"

namespace ndcopy::detail {
namespace {

/// Each row of DMA costs the link as much as this many more bytes.
constexpr double row_overhead_bytes = 10;
/// A kernel that reorders takes the host's memory in the short runs of its tiles.
constexpr double reordering_share = 0.8;

/// The dense runs of the host's array.
struct HostRuns {
  HostRuns(const Layout& part, const Conditions& conditions) {
    const Side side = conditions.host_side();
    const int64_t line = conditions.machine->host.line_bytes;
    const Interval span = part.span(side);
    length = run_bytes(part, side);
    count = static_cast<double>(part.count()) * static_cast<double>(part.size(side)) /
            static_cast<double>(length);
    is_ragged = count > 1 && !(length % line == 0 &&
                               run_starts_align(part, side, conditions.endpoint(side).base, line));
    pitch =
        std::max(static_cast<double>(span.end - span.begin) / count, static_cast<double>(length));
  }

  /// Returns the bytes that are fetched for each run, by a reader that takes whole `units`.
  [[nodiscard]] double fetched_bytes(int64_t unit) const {
    return std::min(pitch,
                    static_cast<double>(round_up(length, unit) + (is_ragged ? unit / 2 : 0)));
  }

  /// Returns the fraction of the link's rate that is left to such runs.
  [[nodiscard]] double share(bool is_upload, const LinkModel& link) const {
    if (!is_ragged) return 1;
    if (length <= link.max_short_ragged_bytes) return link.short_ragged_share;
    return !is_upload && length <= link.max_long_ragged_bytes ? link.long_ragged_share : 1;
  }

  int64_t length;
  double count;  // A broadcast source repeats its runs.
  double pitch;  // The mean distance from one to the next.
  bool is_ragged;
};

}  // namespace

double dma_seconds(const Layout& part, const Conditions& conditions) {
  const LinkModel& link = conditions.machine->link;
  const Side host = conditions.host_side();
  const DmaPlan dma = plan_dma(part, conditions.machine->max_pitch);
  const auto calls = static_cast<double>(dma.calls());
  const double rows = calls * static_cast<double>(dma.box.rows * dma.box.planes);
  const auto seconds_at = [&](double rate) {
    const double row = (static_cast<double>(dma.box.row_bytes) + row_overhead_bytes) / rate;
    return calls * link.call_seconds + rows * std::max(row, link.dma_row_seconds);
  };
  if (conditions.endpoint(host).memory == Memory::pinned)
    return seconds_at(link.dma_rate * HostRuns{part, conditions}.share(host == Side::src, link));
  const double box = rows > 1 ? link.pageable_box_seconds : 0;
  if (host == Side::src) return box + seconds_at(link.pageable_upload_rate);
  const auto start = static_cast<double>(std::min(part.count(), link.pageable_start_bytes));
  return box + start / link.pageable_upload_rate + seconds_at(link.pageable_download_rate);
}

double mapped_seconds(const Problem& part, const Conditions& conditions) {
  const LinkModel& link = conditions.machine->link;
  const HostRuns runs{part.layout, conditions};
  const double read =
      std::min(runs.pitch / link.kernel_rate,
               std::max(runs.fetched_bytes(conditions.machine->gpu.sector_bytes) / link.kernel_rate,
                        link.read_piece_seconds));
  const double written =
      std::max(static_cast<double>(runs.length) / (link.kernel_rate * runs.share(false, link)),
               link.written_piece_seconds);
  // A kernel that reads its destination waits for each load before it can store.
  const double each = conditions.host_side() == Side::src ? read
                      : part.op.reads_dst()               ? read + written
                                                          : written;
  return link.call_seconds +
         runs.count * each / (has_one_order(part.layout) ? 1 : reordering_share);
}

RingSeconds ring_seconds(const Layout& part, int64_t packed_bytes, int threads,
                         const Conditions& conditions) {
  const LinkModel& link = conditions.machine->link;
  const HostRuns runs{part, conditions};
  const bool writes_parts = conditions.host_side() == Side::dst && runs.is_ragged &&
                            runs.length <= link.max_short_ragged_bytes;
  const double core_rate = link.core_rate * (writes_parts ? link.ragged_write_share : 1);
  // A core's prefetcher fetches cache lines in pairs.
  const double packing = runs.count * runs.fetched_bytes(2 * conditions.machine->host.line_bytes) /
                         std::min(threads * core_rate, link.memory_rate);
  const double rate = conditions.host_side() == Side::src ? link.ring_upload_rate : link.dma_rate;
  return {packing, static_cast<double>(packed_bytes) / rate + link.call_seconds};
}

double device_seconds(int64_t packed_bytes, int64_t launches, const LinkModel& link) {
  return static_cast<double>(launches) * link.call_seconds +
         static_cast<double>(packed_bytes) / link.device_rate;
}

bool is_whole_upload_faster(const Indexed& copy, int64_t source_bytes, const Conditions& conditions,
                            const Options& options) {
  const LinkModel& link = conditions.machine->link;
  const int64_t row = run_bytes(copy.row.layout, Side::src);
  const int64_t picked = copy.count() * copy.row.layout.src_size;
  if (row >= link.min_write_bytes || picked <= link.max_wasteful_list_bytes ||
      source_bytes > device_chunk_bytes(link, options)) {
    return false;
  }
  // Without indices on the host, threads would only copy what DMA can take as it is.
  if (!copy.src.steers) return conditions.src.memory == Memory::pinned;
  const int threads = packing_threads(conditions, options);
  const double rate = conditions.src.memory == Memory::pinned
                          ? link.dma_rate
                          : std::min(threads * link.core_rate, link.ring_upload_rate);
  const double rows = static_cast<double>(picked) / static_cast<double>(row);
  return static_cast<double>(source_bytes) / rate <
         std::max(rows * link.indexed_row_seconds / threads,
                  static_cast<double>(picked) / link.ring_upload_rate);
}

}  // namespace ndcopy::detail
