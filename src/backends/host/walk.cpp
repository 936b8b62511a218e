#include "backends/host/walk.hpp"

#include <algorithm>

#include "backends/host/pieces.hpp"

namespace ndcopy::detail {
namespace {

/// A shorter row has too few whole cache lines to gain from streaming.
constexpr int64_t min_streamed_row_bytes = 256;

/// Bytes of source that a conversion asks for before it needs them.
constexpr int64_t prefetch_distance = 8 * kib;

void convert_elements(const Layout& layout, const Converter& converter, std::byte* dst,
                      const std::byte* src) {
  alignas(cache_line) std::byte gathered[Converter::block_bytes];
  alignas(cache_line) std::byte converted[Converter::block_bytes];
  constexpr int64_t max_block = 256;
  int64_t dst_offsets[max_block];
  int64_t src_offsets[max_block];
  int64_t count = 0;
  const auto flush = [&] {
    with_piece_mover(layout.src_size, [&, size = layout.src_size](auto move) {
      for (int64_t i = 0; i < count; ++i) move(gathered + i * size, src + src_offsets[i]);
    });
    converter(converted, gathered, count);
    with_piece_mover(layout.dst_size, [&, size = layout.dst_size](auto move) {
      for (int64_t i = 0; i < count; ++i) move(dst + dst_offsets[i], converted + i * size);
    });
    count = 0;
  };
  const int64_t block = std::min(max_block, converter.block_elements());
  for_each_offset(layout.axes(), layout.dst_offset, layout.src_offset,
                  [&](int64_t to, int64_t from) {
                    dst_offsets[count] = to;
                    src_offsets[count] = from;
                    if (++count == block) flush();
                  });
  flush();
}

}  // namespace

void RunWriter::operator()(std::byte* dst, const std::byte* src, int64_t count) const {
  if (converter_ == nullptr) {
    if (simd_ != nullptr) return simd_->stream(dst, src, count);
    std::memcpy(dst, src, static_cast<size_t>(count));
    return;
  }
  alignas(cache_line) std::byte block[Converter::block_bytes];
  // The first block is cut short, so that the others start on a cache line.
  int64_t length =
      converter_->block_elements() - static_cast<int64_t>(address_of(dst) % cache_line) / dst_size_;
  for (int64_t done = 0; done < count; done += length, length = converter_->block_elements()) {
    length = std::min(length, count - done);
    std::byte* const to = dst + done * dst_size_;
    const int64_t ahead = done * src_size_ + prefetch_distance;
    for (int64_t at = ahead; at < std::min(ahead + length * src_size_, count * src_size_);
         at += cache_line) {
      __builtin_prefetch(src + at, 0, 2);
    }
    (*converter_)(simd_ != nullptr ? block : to, src + done * src_size_, length);
    if (simd_ != nullptr) simd_->stream(to, block, length * dst_size_);
  }
}

void walk_rows(const Layout& layout, const Converter* converter, bool streaming, std::byte* dst,
               const std::byte* src) {
  const int64_t length = layout.row_length();
  streaming = streaming && length * layout.dst_size >= min_streamed_row_bytes;
  if (converter == nullptr && !streaming) return walk_elements(layout, nullptr, dst, src);
  const RunWriter write{layout, converter, streaming};
  for_each_offset(layout.outer_axes(), layout.dst_offset, layout.src_offset,
                  [&](int64_t to, int64_t from) { write(dst + to, src + from, length); });
}

void walk_elements(const Layout& layout, const Converter* converter, std::byte* dst,
                   const std::byte* src) {
  if (converter != nullptr) return convert_elements(layout, *converter, dst, src);
  with_piece_mover(layout.row_length(), [&](auto move) {
    for_each_offset(layout.outer_axes(), layout.dst_offset, layout.src_offset,
                    [=](int64_t to, int64_t from) { move(dst + to, src + from); });
  });
}

}  // namespace ndcopy::detail
