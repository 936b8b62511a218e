// What the planners know of the hardware. They take every figure that depends on it from here.
//
// The defaults were measured on an H100 with PCIe 5 and a Xeon host of 16 cores.
#pragma once

#include "kernels/params.hpp"
#include "ndcopy/options.hpp"
#include "plan/tile_shape.hpp"

namespace ndcopy::detail {

/// An entry of a batch that is at least this large is faster as a copy of its own.
struct ListLimits {
  int64_t plain_bytes;
  /// This limit is for an entry that a list's simple loops handle badly, such as a transposition.
  int64_t awkward_bytes;
};

/// A band of a transposition covers `column_bytes` of each column, within these numbers of rows.
struct BandHeight {
  /// No model has higher bands than this.
  static constexpr int64_t most_rows = 256;

  int64_t column_bytes;
  int64_t min_rows;
  int64_t max_rows;
};

/// The shape of the bands in which the host sweeps a large transposition.
struct BandLimits {
  /// More rows would overload the hardware prefetcher, or overfill a set of the cache.
  BandHeight direct{.column_bytes = 128, .min_rows = 16, .max_rows = 64};
  /// This height is for tiles whose rows are first converted or copied to a buffer.
  BandHeight buffered = direct;
  /// This height is for columns that start at different places in a line. Their bands overlap.
  BandHeight ragged = direct;
  /// Whether a move takes the buffer too if its rows share a few sets of the first-level cache.
  bool buffers_colliding_rows = false;
  /// The bytes of each row in a tile of a streamed conversion. Longer rows need fewer calls of the
  /// converter, but a larger buffer.
  int64_t converted_tile_bytes = 256;
};

/// Says which outputs past `min_streaming_bytes` are still faster if they go through the cache, row
/// by row. The defaults name none.
struct UnstreamedLimits {
  /// Below this size, that holds for fills and for all rows but the long ones of a move.
  int64_t output_bytes = 0;
  /// At any size, it holds for rows that split cache lines and are shorter than these.
  int64_t moved_row_bytes = 0;
  int64_t converted_row_bytes = 0;
};

struct HostModel {
  /// The cores that the process can keep busy, within its affinity mask and its cgroup's quota.
  /// `NDCOPY_THREADS` replaces this count. A copy may use as many threads unless its options
  /// differ.
  int usable_cores = 16;
  int64_t line_bytes = 64;
  /// Waking a thread takes some tens of microseconds, in which one core copies about this much.
  int64_t bytes_per_thread = 256 * kib;
  /// Threads stay awake between the chunks of a larger job, so less is worth sharing then.
  int64_t bytes_per_busy_thread = 16 * kib;
  /// The chunks of a smaller job are not shared.
  int64_t min_shared_job_bytes = 128 * kib;
  /// Whether a core can *demote* a cache line, which moves it from its own caches to the shared
  /// one.
  bool demotes_lines = true;
  /// An output of this size would push a core's share of the last cache out anyway.
  int64_t min_streaming_bytes = 8 * mib;
  UnstreamedLimits unstreamed;
  /// A copy of up to this size is taken to be in the second-level cache, and is not prefetched.
  int64_t max_cached_bytes = 512 * kib;
  /// Below this many pieces, setting up a tile costs more than it saves.
  int64_t min_tiled_pieces = 4096;
  /// Rows of this length keep the hardware prefetcher going.
  int64_t min_row_bytes = 1024;
  /// The hardware prefetcher follows this many runs on each side without help from a large tile.
  int64_t max_prefetched_runs = 8;
  /// Tiles are slow once they leave the first-level cache, so they are as small as their runs
  /// allow. Destination runs of whole cache lines may be short, and the source's long instead.
  TileLimits aligned_tile{.target_bytes = 8 * kib,
                          .max_bytes = 12 * kib,
                          .max_runs = 2048,
                          .granule = 64,
                          .dst_weight = 50,
                          .min_run_bytes = 128};
  /// A partly written line must be read first, so runs that split lines are long.
  TileLimits ragged_tile{.target_bytes = 32 * kib,
                         .max_bytes = 48 * kib,
                         .max_runs = 2048,
                         .granule = 64,
                         .dst_weight = 200,
                         .min_run_bytes = 128};
  BandLimits bands;
  ListLimits list{.plain_bytes = 8 * mib, .awkward_bytes = 256 * kib};
};

/// The sizes of the host's data caches. A size that is not positive is unknown.
struct CacheSizes {
  int64_t first_level_bytes;
  int64_t last_level_bytes;
};

/// Returns the default model, with its tiles and its streaming limit shrunk to fit smaller caches.
HostModel host_model_for(const CacheSizes& caches) noexcept;

/// Gives a model the limits that were measured on AMD's Zen 4 and 5.
void adapt_to_amd(HostModel& host) noexcept;

struct GpuModel {
  /// The back end reports these two; see `ContextInfo`.
  bool has_kernels_for_all_types = true;
  int64_t warp_threads = 32;
  /// The GPU's cache reads and writes this much as a whole.
  int64_t sector_bytes = detail::sector_bytes;
  /// A load can ask the cache to fetch this much, which memory delivers faster than its parts.
  int64_t wide_fetch_bytes = detail::wide_fetch_bytes;
  /// Whether kernels prefetch the sectors of the destination that they write only in part.
  bool prefetches_destination = true;
  /// A line is still in the cache after this much other traffic.
  int64_t max_reuse_distance_bytes = 12 * mib;
  /// Tiles that would sweep more than the first of these along one axis go in strips of the second.
  int64_t max_sweep_bytes = 4 * mib;
  int64_t strip_bytes = 256 * kib;
  /// Every back end gives a block this much shared memory.
  int64_t max_shared_bytes = 32 * kib;
  /// Up to this size the driver starts its own 2-D copy a microsecond sooner than a kernel.
  int64_t max_driver_box_bytes = 256 * kib;
  /// Below this many elements a launch costs more than any way of walking them.
  int64_t min_tiled_elements = 16384;
  /// From these lengths on, rows lose little to their order: aligned rows, and other rows.
  int64_t min_aligned_row_bytes = 128;
  int64_t min_ragged_row_bytes = 192;
  /// Misaligned rows that are converted beat tiles from this length on, in their wider type. The
  /// second is for two types of one byte, whose rows spend the most stores on their ends.
  int64_t min_converted_row_bytes = 128;
  int64_t min_converted_byte_row_bytes = 256;
  /// A block loads this tile in one round. Its runs end on cache lines.
  TileLimits aligned_tile{.target_bytes = 16 * kib,
                          .max_bytes = 24 * kib,
                          .max_runs = 1024,
                          .granule = 128,
                          .dst_weight = 100,
                          .min_run_bytes = 128};
  /// Each cut through a written sector costs as much as 55 bytes, so such runs are longer.
  TileLimits ragged_tile{.target_bytes = 16 * kib,
                         .max_bytes = 24 * kib,
                         .max_runs = 1024,
                         .granule = 128,
                         .dst_weight = 400,
                         .min_run_bytes = 64};
  /// Narrow elements pay more for a cut, as the word at each end of a run takes several stores.
  TileLimits narrow_ragged_tile{.target_bytes = 16 * kib,
                                .max_bytes = 24 * kib,
                                .max_runs = 1024,
                                .granule = 128,
                                .dst_weight = 1600,
                                .min_run_bytes = 32};
  /// Where the destination is short pieces between gaps, a tile prefetches many sectors, and a
  /// large tile loses some of them from the cache before it writes.
  TileLimits gapped_tile{.target_bytes = 12 * kib,
                         .max_bytes = 16 * kib,
                         .max_runs = 1024,
                         .granule = 128,
                         .dst_weight = 400,
                         .min_run_bytes = 64};
  /// Pieces up to this length count as short for `gapped_tile`.
  int64_t max_gapped_piece_bytes = 256;
  ListLimits list{.plain_bytes = 16 * mib, .awkward_bytes = 1 * mib};
};

/// Describes the link between host and device, and the threads that feed it.
struct LinkModel {
  // plan/estimate.cpp uses the figures of this first group. Rates are in bytes a second.
  double dma_rate = 55e9;
  /// A kernel on a few SMs reads or writes pinned memory at this rate.
  double kernel_rate = 50e9;
  /// DMA reads memory that the cores have just written at this rate.
  double ring_upload_rate = 43e9;
  /// The driver copies pageable memory at these rates. A download takes as long again for its first
  /// `pageable_start_bytes` at the rate of an upload, and several rows add `pageable_box_seconds`.
  double pageable_upload_rate = 9e9;
  double pageable_download_rate = 15e9;
  int64_t pageable_start_bytes = 1 * mib;
  double pageable_box_seconds = 25e-6;
  /// A kernel moves a packed chunk within the device at this rate.
  double device_rate = 1.2e12;
  /// One core goes through the cache lines of an array at this rate, and all cores at the second.
  double core_rate = 10e9;
  double memory_rate = 75e9;
  /// A core writes parts of cache lines at this fraction of its rate.
  double ragged_write_share = 0.8;
  /// Each copy by the driver, and each launch, takes this long beside its bytes.
  double call_seconds = 3e-6;
  /// Leasing a ring and handing its chunks to threads takes this long.
  double ring_seconds = 4e-6;
  /// DMA takes this long for a row however short, and a kernel for a piece that it reads or writes.
  double dma_row_seconds = 1.4e-9;
  double read_piece_seconds = 1.1e-9;
  double written_piece_seconds = 2e-9;
  /// A core takes this long to fetch a short row by its index.
  double indexed_row_seconds = 4e-9;
  /// Runs that start or end within cache lines cross at a fraction of the rate: the first up to
  /// `max_short_ragged_bytes`, and the second on the way down up to `max_long_ragged_bytes`.
  double short_ragged_share = 0.62;
  double long_ragged_share = 0.85;
  int64_t max_short_ragged_bytes = 383;
  int64_t max_long_ragged_bytes = 3 * kib;
  /// A route that keeps cores busy without need must be this much faster: if the call blocks, and
  /// in stream order, where the caller has other work for them. A worker that must wait for a core,
  /// such as behind a framework's spinning threads, delays a transfer by milliseconds.
  double blocking_core_price = 1.1;
  double async_core_price = 1.6;

  /// A ring's DMA goes straight to the device's array if its rows have this length, at which they
  /// reach 93% of the link, and its calls this size.
  int64_t min_dma_row_bytes = 128;
  int64_t min_bytes_per_call = 4 * mib;
  /// Up to this size a second call costs a scaled copy more than its kernel loses on the link.
  int64_t max_small_bytes = 1 * mib;
  /// A list's kernel wastes most of each packet on pieces shorter than this.
  int64_t min_write_bytes = 64;
  /// A list's kernel that stores single bytes reaches a quarter of the link, however long its
  /// pieces are. From this size on, a ring is faster.
  int64_t max_bytewise_list_bytes = 3 * mib;
  /// Up to this size a gather to a device is faster as a gather on the host and a plain upload.
  int64_t max_host_gathered_bytes = 256 * kib;
  /// Up to this size the host converts and reorders an upload in less time than a kernel adds.
  int64_t max_host_arranged_bytes = 32 * kib;
  /// This many blocks keep half a mebibyte in flight, which fills the link and leaves the rest of
  /// the GPU to other work.
  U32 max_kernel_blocks = 32;
  /// A kernel that follows a list has more in flight on each SM, and needs only this many.
  int max_list_sms = 8;
  /// Up to this size a second call costs an indexed copy more than short pieces waste.
  int64_t max_wasteful_list_bytes = 64 * kib;

  /// One kernel takes this much of a transfer. Beside the user's kernels, each may have to wait.
  int64_t staged_chunk_bytes = 32 * mib;
  /// A ring that fits the packing cores' own caches slows DMA to two thirds, as each line must be
  /// taken from them. So the ring has `ring_slots` chunks of this size.
  int64_t packed_chunk_bytes = 4 * mib;
  /// Up to this size a kernel works on the ring itself, which saves a call.
  int64_t max_kernel_on_ring_bytes = 256 * kib;
  /// Threads that write parts of cache lines go a tenth faster with these smaller chunks. In stream
  /// order the added gates cost as much.
  int64_t ragged_chunk_bytes = 2 * mib;
  /// A core packs 3 to 10 GB/s, so this many keep up with the link.
  int max_packing_threads = 16;
  /// A chunk's size is the geometric mean of the transfer's and one of these, which balances its
  /// driver calls against the time in which only the cores or only the link work.
  int64_t upload_balance_bytes = 256 * kib;
  int64_t download_balance_bytes = 128 * kib;
  /// A transfer of up to this size is one chunk, which needs no event.
  int64_t max_single_chunk_bytes = 512 * kib;
  /// DMA is twice as slow on lines that a core's own cache holds. Demoting the ring's lines cures
  /// that, but leaves a thread only 4 GB/s, so it takes this many.
  int min_demoting_threads = 14;
  /// From this size on, an upload of long rows is a fifth faster with demoted lines than with
  /// streamed ones, which DMA must fetch from memory.
  int64_t min_demoted_upload_bytes = 16 * mib;
  /// A download in this range demotes what it has read, for the sake of the next one. The lines of
  /// a larger one leave the cores' caches by themselves.
  int64_t min_demoted_download_bytes = 2 * mib;
  int64_t max_demoted_download_bytes = 32 * mib;

  /// These are for pinned memory that kernels reach, other pinned memory, and pageable memory.
  ListLimits mapped_list{.plain_bytes = 4 * mib, .awkward_bytes = 1 * mib};
  ListLimits pinned_list{.plain_bytes = 256 * kib, .awkward_bytes = 256 * kib};
  ListLimits packed_list{.plain_bytes = 16 * mib, .awkward_bytes = 16 * mib};
};

/// Describes the host together with one GPU.
struct Machine {
  /// The GPU's back end reports these four.
  int64_t max_pitch = (int64_t{1} << 31) - 1;
  bool maps_host_memory = true;
  bool copies_device_boxes = true;
  bool runs_cpp_kernels = true;

  HostModel host = {};
  GpuModel gpu = {};
  LinkModel link = {};

  /// Whether a copy's kernels may reach pinned host memory themselves.
  [[nodiscard]] bool may_map(const Options& options) const {
    return maps_host_memory && !options.dma_only;
  }
};

inline constexpr Machine default_machine{};

/// No plan depends on more of an address than its remainder by this number. A plan can therefore
/// be used again for memory whose addresses leave the same remainders.
inline constexpr int64_t address_period = 64;
static_assert(address_period % default_machine.host.line_bytes == 0 &&
              address_period % default_machine.gpu.sector_bytes == 0);

}  // namespace ndcopy::detail
