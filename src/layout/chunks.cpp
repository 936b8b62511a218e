#include "layout/chunks.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

namespace ndcopy::detail {

Chunks::Chunks(const Layout& layout, int64_t max_elements, bool broadcast_is_free)
    : whole_(layout), broadcast_is_free_(broadcast_is_free) {
  int64_t room = std::max<int64_t>(max_elements, 1);
  for (; split_ < whole_.rank; ++split_) {
    const Axis& a = whole_.axis[split_];
    if (broadcast_is_free && a.src == 0) continue;
    if (a.extent > room) break;
    room /= a.extent;
    elements_per_index_ *= a.extent;
  }
  if (split_ == whole_.rank) return;

  // Even pieces, whose ends keep the array's alignment where that costs little.
  const int64_t extent = whole_.axis[split_].extent;
  const auto granule =
      static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(room / 8, 1, 256)));
  set_step(round_up(ceil_div(extent, ceil_div(extent, round_down(room, granule))), granule));
}

void Chunks::set_step(int64_t step) {
  step_ = step;
  size_ = pieces_ = ceil_div(whole_.axis[split_].extent, step_);
  for (const Axis& a : whole_.axes().subspan(split_ + 1)) size_ *= a.extent;
}

Chunks Chunks::joined(int64_t max_elements) const {
  if (split_ == whole_.rank) return *this;
  const int64_t indices = max_elements / elements_per_index_;
  // Cuts along a slower axis lie between chunks anyway.
  if (indices >= whole_.axis[split_].extent) return {whole_, max_elements, broadcast_is_free_};
  Chunks groups = *this;
  groups.set_step(std::max(round_down(indices, step_), step_));
  return groups;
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

std::vector<Chunks::Class> Chunks::classes(int64_t dst_period, int64_t src_period) const {
  if (size_ == 1) return {{0, 1}};
  using Key = std::tuple<bool, int64_t, int64_t>;  // Whether it is short, and the two remainders.
  std::map<Key, Class> found{{{false, 0, 0}, {0, 1}}};
  int64_t indices_per_place = 1;
  for (int k = split_; k < whole_.rank; ++k) {
    const Axis& a = whole_.axis[k];
    const int64_t step = k == split_ ? step_ : 1;
    const int64_t full_places = a.extent / step;
    std::map<Key, Class> grown;
    const auto add_place = [&](int64_t place, int64_t repeats) {
      for (const auto& [key, known] : found) {
        const auto [is_short, dst, src] = key;
        const Key next{is_short || place == full_places,
                       (dst + place * step * a.dst) & (dst_period - 1),
                       (src + place * step * a.src) & (src_period - 1)};
        const Class first{known.example + place * indices_per_place, 0};
        grown.try_emplace(next, first).first->second.members += known.members * repeats;
      }
    };
    // Places that lie a cycle apart leave the same remainders.
    const auto cycle_of = [&](int64_t stride, int64_t period) {
      return period / alignment_of(static_cast<uint64_t>(step) * stride, period);
    };
    const int64_t cycle = std::max(cycle_of(a.dst, dst_period), cycle_of(a.src, src_period));
    for (int64_t place = 0; place < std::min(full_places, cycle); ++place) {
      add_place(place, ceil_div(full_places - place, cycle));
    }
    if (a.extent % step != 0) add_place(full_places, 1);
    found = std::move(grown);
    indices_per_place *= ceil_div(a.extent, step);
  }
  std::vector<Class> result;
  result.reserve(found.size());
  for (const auto& [key, each] : found) result.push_back(each);
  return result;
}

}  // namespace ndcopy::detail
