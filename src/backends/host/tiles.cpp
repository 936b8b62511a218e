// Each tile is gathered into a buffer in the first-level cache and written out as dense runs. While
// those go out, a later tile's source is prefetched, so that reads and writes overlap as they do
// in memcpy. Tiles follow the source's order, so a cache line that two of them share is read once.
#include "backends/host/tiles.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "backends/host/walk.hpp"
#include "layout/problem.hpp"

namespace ndcopy::detail {
namespace {

constexpr int64_t min_buffered_run_bytes = 32;
constexpr int64_t min_streamed_run_bytes = 128;
/// Bytes written between two bursts of prefetches; a burst should fit the core's miss buffers.
constexpr int64_t burst_bytes = 512;

/// Walks the cache lines of a tile's source.
class Prefetcher {
 public:
  Prefetcher(std::span<const int64_t> runs, int64_t run_bytes, const std::byte* src)
      : runs_(runs), run_bytes_(run_bytes), base_(address_of(src)) {}

  void advance(int64_t lines) {
    for (; lines > 0; --lines, line_ += cache_line) {
      if (line_ >= end_) {
        if (runs_.empty()) return;
        const uintptr_t start = base_ + runs_.front();
        runs_ = runs_.subspan(1);
        line_ = start / cache_line * cache_line;
        end_ = start + run_bytes_;
      }
      __builtin_prefetch(reinterpret_cast<const void*>(line_), 0, 2);
    }
  }

 private:
  std::span<const int64_t> runs_;
  int64_t run_bytes_;
  uintptr_t base_;
  uintptr_t line_ = 0;
  uintptr_t end_ = 0;
};

}  // namespace

HostTiles::HostTiles(const Layout& layout, const TileShape& shape, const Converter* converter,
                     bool streaming)
    : tile_(layout),
      converter_(converter),
      streaming_(streaming && shape.dst.bytes >= min_streamed_run_bytes),
      run_length_(shape.dst.bytes / layout.dst_size),
      src_run_bytes_(shape.src.bytes) {
  for (int k = 0; k < layout.rank; ++k) {
    tile_.axis[k].extent = shape.extent[k];
    const int64_t tiles = ceil_div(layout.axis[k].extent, shape.extent[k]);
    if (tiles > 1) grid_.push_back({tiles, shape.extent[k], layout.axis[k]});
    tiles_ *= tiles;
  }
  std::ranges::sort(grid_, {}, [](const GridAxis& g) { return std::abs(g.axis.src); });
  if (shape.dst.bytes < min_buffered_run_bytes) return;
  lay_out_buffer(shape);
  list_source_runs(shape);
}

void HostTiles::lay_out_buffer(const TileShape& shape) {
  Layout into_buffer = tile_;
  Layout runs;
  buffer_bytes_ = tile_.src_size;
  for (int k = 0; k < tile_.rank; ++k) {
    const Axis& a = tile_.axis[k];
    if (!shape.dst.holds(k) && a.extent > 1) {
      // A pitch of many cache lines would put all runs into a few sets of the cache.
      if (runs.rank == 0 && buffer_bytes_ % (4 * cache_line) == 0) buffer_bytes_ += cache_line;
      runs.push({a.extent, a.dst, buffer_bytes_});
    }
    into_buffer.axis[k].dst = buffer_bytes_;
    buffer_bytes_ *= a.extent;
  }
  gather_.emplace(move_of(into_buffer, tile_.src_size).layout);
  for_each_offset(runs.axes(), 0, 0,
                  [&](int64_t dst, int64_t src) { dst_runs_.push_back({dst, src}); });
}

void HostTiles::list_source_runs(const TileShape& shape) {
  Layout runs;
  int64_t lowest = 0;
  for (int k = 0; k < tile_.rank; ++k) {
    const Axis& a = tile_.axis[k];
    if (shape.src.holds(k)) {
      lowest += std::min<int64_t>((a.extent - 1) * a.src, 0);
    } else if (a.extent > 1) {
      runs.push(a);
    }
  }
  for_each_offset(runs.axes(), 0, lowest,
                  [&](int64_t /*dst*/, int64_t src) { src_runs_.push_back(src); });
}

HostTiles::Place HostTiles::place_of(int64_t tile) const {
  Place place{tile_.dst_offset, tile_.src_offset};
  for (const GridAxis& g : grid_) {
    const int64_t start = std::min(tile % g.tiles * g.step, g.axis.extent - g.step);
    tile /= g.tiles;
    place.dst += start * g.axis.dst;
    place.src += start * g.axis.src;
  }
  return place;
}

void HostTiles::run(int64_t begin, int64_t end, std::byte* dst, const std::byte* src) const {
  if (!gather_) {
    Layout tile = tile_;
    for (int64_t index = begin; index < end; ++index) {
      const Place place = place_of(index);
      tile.dst_offset = place.dst;
      tile.src_offset = place.src;
      walk_elements(tile, converter_, dst, src);
    }
    return;
  }

  const auto storage = std::make_unique_for_overwrite<std::byte[]>(buffer_bytes_ + cache_line);
  std::byte* const buffer = storage.get() + (0 - address_of(storage.get())) % cache_line;
  const RunWriter write{tile_, converter_, streaming_};
  const int64_t run_bytes = run_length_ * tile_.dst_size;
  const int64_t burst = burst_bytes / tile_.dst_size;
  const int64_t bursts = std::ssize(dst_runs_) * std::max<int64_t>(run_length_ / burst, 1);
  const int64_t lines =
      ceil_div(std::ssize(src_runs_) * (ceil_div(src_run_bytes_, cache_line) + 1), bursts);

  Place next = place_of(begin);
  Place after_next = place_of(std::min(begin + 1, end - 1));
  for (int64_t index = begin; index < end; ++index) {
    const Place place =
        std::exchange(next, std::exchange(after_next, place_of(std::min(index + 2, end - 1))));
    // Partly written lines cannot go past the cache, and must be fetched first.
    for (const Place& run : dst_runs_) {
      std::byte* const first = dst + place.dst + run.dst;
      if (address_of(first) % cache_line != 0) __builtin_prefetch(first, 1);
      if (address_of(first + run_bytes) % cache_line != 0)
        __builtin_prefetch(first + run_bytes - 1, 1);
    }
    (*gather_)(buffer, src + place.src);

    Prefetcher ahead{src_runs_, src_run_bytes_, src + after_next.src};
    for (const Place& run : dst_runs_) {
      std::byte* const to = dst + place.dst + run.dst;
      int64_t length = burst - static_cast<int64_t>(address_of(to) % cache_line) / tile_.dst_size;
      for (int64_t done = 0; done < run_length_; done += length, length = burst) {
        if (run_length_ - done < length + burst / 2) length = run_length_ - done;
        ahead.advance(lines);
        write(to + done * tile_.dst_size, buffer + run.src + done * tile_.src_size, length);
      }
    }
  }
}

}  // namespace ndcopy::detail
