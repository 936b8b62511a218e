#include "layout/chunks.hpp"

#include <algorithm>
#include <bit>

namespace ndcopy::detail {

Chunks::Chunks(const Layout& layout, int64_t max_elements, bool broadcast_is_free)
    : whole_(layout) {
  int64_t room = std::max<int64_t>(max_elements, 1);
  for (; split_ < whole_.rank; ++split_) {
    const Axis& a = whole_.axis[split_];
    if (broadcast_is_free && a.src == 0) continue;
    if (a.extent > room) break;
    room /= a.extent;
  }
  if (split_ == whole_.rank) return;

  // Even pieces, whose ends keep the array's alignment where that costs little.
  const int64_t extent = whole_.axis[split_].extent;
  const auto granule =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(room / 8, 1, 256)));
  step_ = round_up(ceil_div(extent, ceil_div(extent, round_down(room, granule))), granule);
  size_ = pieces_ = ceil_div(extent, step_);
  for (const Axis& a : whole_.axes().subspan(split_ + 1)) size_ *= a.extent;
}

Layout Chunks::operator[](int64_t index) const {
  Layout chunk = whole_;
  for (int k = split_; k < whole_.rank; ++k) {
    const Axis& a = whole_.axis[k];
    const int64_t places = k == split_ ? pieces_ : a.extent;
    const int64_t start = index % places * (k == split_ ? step_ : 1);
    index /= places;
    chunk.dst_offset += start * a.dst;
    chunk.src_offset += start * a.src;
    if (k == split_) {
      chunk.axis[k].extent = std::min(step_, a.extent - start);
      chunk.rank = k + 1;
    }
  }
  return chunk;
}

}  // namespace ndcopy::detail
