#include "host/walk.hpp"

#include <algorithm>

#include "host/elements.hpp"
#include "host/pieces.hpp"
#include "host/prefetcher.hpp"

namespace ndcopy::detail {
namespace {

/// A shorter row has too few whole cache lines to gain from streaming.
constexpr int64_t min_streamed_row_bytes = 256;

/// Rows with gaps between them gain from streaming even if they are shorter, because each line that
/// is not streamed must first be read. A row of this length holds two whole lines wherever it
/// starts. Rows that start on a line need only be two lines long.
constexpr int64_t min_streamed_gapped_row_bytes = 3 * cache_line;

/// A row of this length is copied in one call, which reads several pages at a time and does its own
/// prefetching.
constexpr int64_t min_self_prefetching_row_bytes = page_group_bytes;
/// Such a row is converted in blocks of this size. Larger ones prefetch more lines at once than a
/// core can have in flight, and smaller ones spend more on their calls.
constexpr int64_t interleaved_block_bytes = 512;
/// The bytes that are copied between two bursts of prefetches.
constexpr int64_t step_bytes = 2048;
/// Up to this length, converted rows that go through the cache gain from prefetching as far ahead.
constexpr int64_t max_short_row_bytes = 1024;

/// Prefetches both sides ahead of a walk over the whole layout.
class WalkPrefetcher {
 public:
  WalkPrefetcher(const Layout& layout, bool streams, const std::byte* dst, const std::byte* src)
      : dst_(layout, Side::dst, streams ? Prefetcher::Lines::ends : Prefetcher::Lines::all),
        src_(layout, Side::src),
        dst_pace_(dst_.bytes(), layout.count()),
        src_pace_(src_.bytes(), layout.count()) {
    dst_.start(dst + layout.dst_offset);
    src_.start(src + layout.src_offset);
  }

  /// Call this before copying `elements` more elements.
  void advance(int64_t elements) {
    done_ += elements;
    src_.reach(src_pace_(done_) + lead_bytes);
    dst_.reach(dst_pace_(done_) + lead_bytes);
  }

 private:
  Prefetcher dst_;
  Prefetcher src_;
  Ratio dst_pace_;
  Ratio src_pace_;
  int64_t done_ = 0;
};

bool streams_rows(const Layout& layout, const std::byte* dst) {
  const int64_t bytes = layout.row_length() * layout.dst_size;
  const auto axes = layout.outer_axes();
  if (bytes >= min_streamed_row_bytes) return true;
  if (bytes < 2 * cache_line || axes.empty() || axes[0].dst == bytes) return false;
  const uint64_t starts = address_bits(axes, Side::dst, address_of(dst) + layout.dst_offset);
  return bytes >= min_streamed_gapped_row_bytes || starts % cache_line == 0;
}

void walk_long_rows(const Layout& layout, const Converter* converter, bool streams, std::byte* dst,
                    const std::byte* src) {
  const int64_t length = layout.row_length();
  const int64_t usual = step_bytes / std::max(layout.dst_size, layout.src_size);
  const RunWriter write{layout, converter, streams};
  WalkPrefetcher prefetcher{layout, streams, dst, src};
  for_each_offset(
      layout.outer_axes(), layout.dst_offset, layout.src_offset, [&](int64_t to, int64_t from) {
        // The first step is cut short, so that the others start on a cache line.
        int64_t count =
            usual - static_cast<int64_t>(address_of(dst + to) % cache_line) / layout.dst_size;
        for (int64_t done = 0; done < length; done += count, count = usual) {
          if (length - done < count + usual / 2) count = length - done;
          prefetcher.advance(count);
          write(dst + to + done * layout.dst_size, src + from + done * layout.src_size, count);
        }
      });
}

void move_short_rows(const Layout& layout, std::byte* dst, const std::byte* src) {
  const Axis along = layout.outer_axes()[0];
  const int64_t bytes = layout.row_length();
  const int64_t usual = ceil_div(step_bytes, std::max(bytes, std::min(along.dst, cache_line)));
  WalkPrefetcher prefetcher{layout, false, dst, src};
  with_piece_mover(bytes, [&](auto move) {
    for_each_offset(layout.outer_axes().subspan(1), layout.dst_offset, layout.src_offset,
                    [=, &prefetcher](int64_t to, int64_t from) {
                      for (int64_t first = 0; first < along.extent; first += usual) {
                        const int64_t last = std::min(first + usual, along.extent);
                        prefetcher.advance((last - first) * bytes);
#pragma GCC unroll 4
                        for (int64_t i = first; i < last; ++i) {
                          move(dst + to + i * along.dst, src + from + i * along.src);
                        }
                      }
                    });
  });
}

/// Blocks join rows that are too short for the converter, and convert a repeated row only once.
bool is_converted_in_blocks(const Layout& layout, const Converter& converter) {
  constexpr int64_t max_repeated_elements = 128;
  const auto axes = layout.outer_axes();
  const bool repeats = !axes.empty() && axes[0].src == 0;
  return layout.row_length() < (repeats ? max_repeated_elements : converter.min_row_elements());
}

/// Converts row by row, and prefetches a later row of the destination beside each.
void convert_short_rows(const Layout& layout, const Converter& converter, std::byte* dst,
                        const std::byte* src) {
  const int64_t length = layout.row_length();
  const int64_t bytes = length * layout.dst_size;
  const int64_t ahead = ceil_div(max_short_row_bytes, bytes) * layout.outer_axes()[0].dst;
  for_each_offset(layout.outer_axes(), layout.dst_offset, layout.src_offset,
                  [&](int64_t to, int64_t from) {
                    prefetch_near(address_of(dst + to) + ahead, bytes + cache_line / 2);
                    converter(dst + to, src + from, length);
                  });
}

}  // namespace

void RunWriter::operator()(std::byte* dst, const std::byte* src, int64_t count) const {
  if (converter_ == nullptr) {
    if (simd_ != nullptr) return simd_->stream(dst, src, count);
    std::memcpy(dst, src, static_cast<size_t>(count));
    return;
  }
  if (simd_ == nullptr) return (*converter_)(dst, src, count);
  alignas(cache_line) std::byte block[Converter::block_bytes];
  const int64_t usual = count * src_size_ < page_group_bytes
                            ? converter_->block_elements()
                            : std::max(interleaved_block_bytes / std::max(dst_size_, src_size_),
                                       cache_line / src_size_);
  // The first block is cut short, so that the others start on a cache line.
  const int64_t cut = static_cast<int64_t>(address_of(dst) % cache_line) / dst_size_;
  const int64_t blocks = count + cut <= usual ? 1 : ceil_div(count + cut, usual);
  const int64_t per_page = blocks == 1 ? 1 : page_bytes / (usual * src_size_);
  for (int64_t turn = 0; turn < blocks; ++turn) {
    const int64_t start = interleaved(turn, blocks, per_page) * usual - cut;
    const int64_t first = std::max<int64_t>(start, 0);
    const int64_t length = std::min(start + usual, count) - first;
    const int64_t ahead = first * src_size_ + page_group_bytes;
    const int64_t end = std::min(ahead + length * src_size_, count * src_size_);
    for (int64_t at = ahead; at < end; at += cache_line) prefetch_line(address_of(src + at));
    (*converter_)(block, src + first * src_size_, length);
    simd_->stream(dst + first * dst_size_, block, length * dst_size_);
  }
}

void walk_rows(const Layout& layout, const Converter* converter, bool streaming, std::byte* dst,
               const std::byte* src) {
  const int64_t length = layout.row_length();
  const bool streams = streaming && streams_rows(layout, dst);
  if (converter == nullptr && !streams) {
    const auto axes = layout.outer_axes();
    const bool has_long_loop = !axes.empty() && axes[0].extent * length >= min_streamed_row_bytes &&
                               repeating_run_bytes(layout) == 0;
    return streaming && has_long_loop ? move_short_rows(layout, dst, src)
                                      : move_pieces(layout, dst, src);
  }
  if (converter != nullptr && !streams && is_converted_in_blocks(layout, *converter)) {
    return convert_in_blocks(layout, *converter, dst, src);
  }
  if (converter != nullptr && !streaming && !layout.outer_axes().empty() &&
      length * layout.dst_size <= max_short_row_bytes) {
    return convert_short_rows(layout, *converter, dst, src);
  }
  // AMD's cores stall on the pages that a conversion would read in turn.
  if (streaming && (length * layout.src_size < min_self_prefetching_row_bytes ||
                    (converter != nullptr && is_amd_core()))) {
    return walk_long_rows(layout, converter, streams, dst, src);
  }
  const RunWriter write{layout, converter, streaming};
  for_each_offset(layout.outer_axes(), layout.dst_offset, layout.src_offset,
                  [&](int64_t to, int64_t from) { write(dst + to, src + from, length); });
}

void walk_elements(const Layout& layout, const Converter* converter, std::byte* dst,
                   const std::byte* src) {
  converter != nullptr ? convert_in_blocks(layout, *converter, dst, src)
                       : move_pieces(layout, dst, src);
}

}  // namespace ndcopy::detail
