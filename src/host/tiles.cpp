// Each tile is gathered into a buffer in the cache and written out as dense runs. Three tiles are
// under way at a time: between the steps of gathering one tile, the previous one is written and the
// source of a later one is prefetched, so that reads, writes and shuffles overlap. Tiles follow the
// source's order, so a cache line that two of them share is read only once.
//
// The last tile along an axis steps back over its neighbour, so that all have one shape. It gathers
// the shared elements again, but does not write them.
//
// A copy that is in the cache already gains nothing from that overlap. Its tiles run one after
// another, and those of a move are gathered straight into the destination.
#include "host/tiles.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <utility>

#include "host/prefetcher.hpp"
#include "host/walk.hpp"
#include "layout/problem.hpp"

namespace ndcopy::detail {
namespace {

constexpr int64_t min_buffered_run_bytes = 32;
constexpr int64_t min_streamed_run_bytes = 128;
/// Two larger buffers would overfill the first-level cache, so a larger tile gets one buffer and is
/// written as soon as it is gathered.
constexpr int64_t max_doubled_buffer_bytes = 14 * kib;

/// Writing a run from a buffer takes a call, in which a few elements could have been moved singly.
bool is_worth_a_buffer(const Layout& layout, int64_t run_bytes, const Converter* converter) {
  constexpr int64_t min_pieces = 12;
  if (run_bytes < min_buffered_run_bytes) return false;
  if (converter == nullptr) {
    return run_bytes >= std::min(min_pieces * layout.row_length(), min_streamed_run_bytes);
  }
  // Without a buffer the elements are gathered one by one, which is slower than gathering rows.
  return run_bytes / layout.dst_size >=
         std::max(converter->min_row_elements() / 4, min_vector_elements);
}

}  // namespace

/// Prefetches the source of consecutive tiles.
class HostTiles::Reader {
 public:
  Reader(const HostTiles& tiles, int64_t begin, int64_t end, const std::byte* src)
      : tiles_(tiles),
        lines_(tiles.source_, Side::src),
        src_(src),
        tile_(begin),
        end_(end),
        lead_(std::min(lead_bytes, 2 * lines_.bytes())) {
    lines_.start(src + tiles.place_of(begin).src);
  }

  [[nodiscard]] int64_t tile_bytes() const { return lines_.bytes(); }

  /// Prefetches far enough to stay ahead of a reader that is `bytes` into `tile`.
  void keep_ahead_of(int64_t tile, int64_t bytes) {
    int64_t goal = (tile - tile_) * tile_bytes() + bytes + lead_;
    for (lines_.reach(goal); goal > tile_bytes() && tile_ + 1 < end_; lines_.reach(goal)) {
      goal -= tile_bytes();
      lines_.start(src_ + tiles_.place_of(++tile_).src);
    }
  }

 private:
  const HostTiles& tiles_;
  Prefetcher lines_;
  const std::byte* src_;
  int64_t tile_;
  int64_t end_;
  int64_t lead_;
};

/// Writes a gathered tile to the destination, a little at a time.
class HostTiles::Writer {
 public:
  explicit Writer(const HostTiles& tiles)
      : write_(tiles.tile_, tiles.converter_, tiles.streaming_),
        tiles_(tiles),
        runs_(tiles.dst_runs_),
        length_(tiles.run_length_),
        dst_size_(tiles.tile_.dst_size),
        src_size_(tiles.tile_.src_size),
        size_shift_(std::countr_zero(static_cast<uint64_t>(dst_size_))),
        total_(length_ * std::ssize(runs_)),
        done_(total_) {}

  [[nodiscard]] int64_t elements() const { return total_; }

  /// Begins a tile. `next` is the destination of the following tile.
  void start(std::byte* dst, const std::byte* buffer, std::byte* next, uint64_t repeats) {
    repeats_ = repeats;
    dst_ = dst;
    buffer_ = buffer;
    next_ = address_of(next);
    run_ = runs_.data();
    done_ = in_run_ = 0;
  }

  /// Writes until at least `goal` elements are written, and stops at the end of a cache line.
  void reach(int64_t goal) {
    for (goal = std::min(goal, total_); done_ < goal;) {
      if (in_run_ == 0) {
        const uintptr_t begin = next_ + run_->dst;
        const uintptr_t end = begin + length_ * dst_size_;
        tiles_.prefetches_dst_ ? prefetch_lines(begin, end) : prefetch_ends(begin, end);
        if (repeats_ != 0 && skip_repeats()) continue;
      }
      std::byte* const to = dst_ + run_->dst + in_run_ * dst_size_;
      int64_t count = goal - done_;
      count += bytes_to_line(address_of(to + count * dst_size_)) >> size_shift_;
      if ((length_ - in_run_ - count) * dst_size_ < 4 * cache_line) count = length_ - in_run_;
      write_(to, buffer_ + run_->src + in_run_ * src_size_, count);
      done_ += count;
      in_run_ += count;
      if (in_run_ < length_) continue;
      in_run_ = 0;
      ++run_;
    }
  }

 private:
  /// Skips what the previous tile has written of the run that is about to start. Returns whether it
  /// skipped anything.
  bool skip_repeats() {
    if ((run_->repeats & repeats_) != 0) {
      done_ += length_;
      ++run_;
      return true;
    }
    in_run_ = (tiles_.within_runs_ & repeats_) != 0 ? tiles_.repeated_in_run_ : 0;
    done_ += in_run_;
    return in_run_ != 0;
  }

  RunWriter write_;
  const HostTiles& tiles_;
  std::span<const Place> runs_;
  int64_t length_;
  int64_t dst_size_;
  int64_t src_size_;
  int size_shift_;
  int64_t total_;
  int64_t done_;
  int64_t in_run_ = 0;
  const Place* run_ = nullptr;
  std::byte* dst_ = nullptr;
  const std::byte* buffer_ = nullptr;
  uintptr_t next_ = 0;
  uint64_t repeats_ = 0;
};

HostTiles::HostTiles(const Layout& layout, const TileShape& shape, const Converter* converter,
                     const HostPlan& plan)
    : tile_(layout),
      converter_(converter),
      streaming_(plan.streaming && shape.dst.bytes >= min_streamed_run_bytes),
      prefetches_dst_(plan.prefetches_dst && shape.dst.bytes < page_bytes),
      is_cached_(plan.is_cached),
      run_length_(shape.dst.bytes / layout.dst_size) {
  for (int k = 0; k < layout.rank; ++k) {
    tile_.axis[k].extent = shape.extent[k];
    const int64_t tiles = ceil_div(layout.axis[k].extent, shape.extent[k]);
    if (tiles > 1) grid_.push_back({tiles, shape.extent[k], layout.axis[k], k});
    tiles_ *= tiles;
  }
  std::ranges::sort(grid_, {}, [](const GridAxis& g) { return std::abs(g.axis.src); });
  if (is_cached_ && converter == nullptr) {
    gather_.emplace(move_of(tile_, 1).layout);
    return;
  }
  if (!is_worth_a_buffer(layout, shape.dst.bytes, converter)) return;
  lay_out_buffer(shape);
  if (is_cached_) return;
  mark_repeats(shape);
  order_source(shape);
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

void HostTiles::mark_repeats(const TileShape& shape) {
  for (std::size_t g = 0; g < grid_.size(); ++g) {
    const GridAxis& axis = grid_[g];
    if (axis.repeated() == 0) continue;
    if (shape.dst.holds(axis.index)) {
      within_runs_ = uint64_t{1} << g;
      repeated_in_run_ = axis.repeated() * (run_length_ / axis.step);
      continue;
    }
    int64_t faster_runs = 1;
    for (int k = 0; k < axis.index; ++k) faster_runs *= shape.dst.holds(k) ? 1 : shape.extent[k];
    for (auto run = dst_runs_.begin(); run != dst_runs_.end(); run += faster_runs * axis.step) {
      for (Place& place : std::span{run, run + faster_runs * axis.repeated()})
        place.repeats |= uint64_t{1} << g;
    }
  }
}

void HostTiles::order_source(const TileShape& shape) {
  source_.src_size = tile_.src_size;
  for (int k = 0; k < tile_.rank; ++k) {
    if (shape.src.holds(k)) source_.push(tile_.axis[k]);
  }
  std::ranges::sort(source_.axes(), {}, [](const Axis& a) { return std::abs(a.src); });
  for (int k = 0; k < tile_.rank; ++k) {
    if (!shape.src.holds(k)) source_.push(tile_.axis[k]);
  }
}

HostTiles::Place HostTiles::place_of(int64_t tile) const {
  Place place{tile_.dst_offset, tile_.src_offset};
  for (const GridAxis& g : grid_) {
    const int64_t even = tile % g.tiles * g.step;
    const int64_t start = std::min(even, g.axis.extent - g.step);
    if (start != even) place.repeats |= uint64_t{1} << (&g - grid_.data());
    tile /= g.tiles;
    place.dst += start * g.axis.dst;
    place.src += start * g.axis.src;
  }
  return place;
}

void HostTiles::run_cached(int64_t begin, int64_t end, std::byte* dst, const std::byte* src,
                           const TileGather& gather) const {
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(buffer_bytes_);
  for (int64_t index = begin; index < end; ++index) {
    const Place place = place_of(index);
    gather(converter_ != nullptr ? buffer.get() : dst + place.dst, src + place.src, [](int64_t) {});
    for (const Place& run : dst_runs_) {
      (*converter_)(dst + place.dst + run.dst, buffer.get() + run.src, run_length_);
    }
  }
}

void HostTiles::run(int64_t begin, int64_t end, std::byte* dst, const std::byte* src) const {
  if (!gather_) {
    Layout tile = tile_;
    for (int64_t index = begin; index < end; ++index) {
      const Place place = place_of(index);
      tile.dst_offset = place.dst;
      tile.src_offset = place.src;
      for (std::size_t g = 0; g < grid_.size(); ++g) {
        const int64_t skipped = (place.repeats >> g & 1U) != 0 ? grid_[g].repeated() : 0;
        tile.axis[grid_[g].index].extent = grid_[g].step - skipped;
        tile.dst_offset += skipped * grid_[g].axis.dst;
        tile.src_offset += skipped * grid_[g].axis.src;
      }
      walk_elements(tile, converter_, dst, src);
    }
    return;
  }
  if (is_cached_) return run_cached(begin, end, dst, src, *gather_);

  const bool doubled = buffer_bytes_ <= max_doubled_buffer_bytes;
  const int64_t pitch = doubled ? round_up(buffer_bytes_, cache_line) : 0;
  const auto storage =
      std::make_unique_for_overwrite<std::byte[]>(pitch + buffer_bytes_ + cache_line);
  std::byte* const buffers = storage.get() + bytes_to_line(address_of(storage.get()));
  Reader reader{*this, begin, end, src};
  Writer writer{*this};
  const int64_t gathered_bytes = writer.elements() * tile_.src_size;
  const Ratio to_read{reader.tile_bytes(), gathered_bytes};
  const Ratio to_write{1, tile_.src_size};

  Place next = place_of(begin);
  for (int64_t index = begin; index < end; ++index) {
    const Place place = std::exchange(next, place_of(std::min(index + 1, end - 1)));
    std::byte* const buffer = buffers + index % 2 * pitch;
    reader.keep_ahead_of(index, 0);
    (*gather_)(buffer, src + place.src, [&](int64_t bytes) {
      reader.keep_ahead_of(index, to_read(std::min(bytes, gathered_bytes)));
      writer.reach(to_write(bytes));
    });
    writer.reach(writer.elements());
    writer.start(dst + place.dst, buffer, dst + next.dst, place.repeats);
    if (!doubled) writer.reach(writer.elements());
  }
  writer.reach(writer.elements());
}

}  // namespace ndcopy::detail
