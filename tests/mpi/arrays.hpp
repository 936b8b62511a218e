// Arrays of random layout between guard bytes. Their elements are reached by arithmetic of their
// own, so that they can serve as the reference.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include "ranks.hpp"

using Index = std::vector<int64_t>;

/// The same sequence on every rank that has the same seed.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  /// From `least` to `most`.
  int64_t roll(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(most - least + 1));
  }
  bool one_in(int count) { return roll(1, count) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[roll(0, std::ssize(choices) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

inline void for_each_index(const Index& extents, const std::function<void(const Index&)>& visit) {
  if (std::ranges::count(extents, 0) != 0) return;
  for (Index index(extents.size());;) {
    visit(index);
    size_t k = 0;
    for (; k < index.size() && ++index[k] == extents[k]; ++k) index[k] = 0;
    if (k == index.size()) return;
  }
}

/// A number that no other index within `extents` has.
inline int64_t number_of(const Index& index, const Index& extents) {
  int64_t number = 0;
  for (size_t k = 0; k < index.size(); ++k) number = number * extents[k] + index[k];
  return number + 1;
}

inline Index operator+(Index a, const Index& b) {
  for (size_t k = 0; k < b.size(); ++k) a[k] += b[k];
  return a;
}

/// An array on some device, and an image on the host of what its memory should hold.
class Array {
 public:
  /// `kind` is i32, f32 or f64.
  Array(Dice& dice, nd::Device device, nd::Kind kind, Index extents)
      : kind_(kind), extents_(std::move(extents)), strides_(extents_.size()) {
    Index order(extents_.size());
    std::iota(order.begin(), order.end(), 0);
    for (int64_t k = 1; k < std::ssize(order); ++k) std::swap(order[k], order[dice.roll(0, k)]);
    int64_t bytes = nd::DType{kind}.size() * (dice.one_in(5) ? 2 : 1);
    for (const int64_t k : order) {
      const bool flipped = extents_[k] > 0 && dice.one_in(5);
      strides_[k] = flipped ? -bytes : bytes;
      if (flipped) first_ += bytes * (extents_[k] - 1);
      bytes *= extents_[k] + dice.roll(0, 1);
    }
    image_.resize(bytes + 2 * guard_bytes);
    for (size_t i = 0; i < image_.size(); ++i) image_[i] = static_cast<unsigned char>(i * 7 + 3);
    memory_ = {device, image_.size()};
    upload();
  }

  [[nodiscard]] const Index& extents() const { return extents_; }
  [[nodiscard]] nd::View view() { return {memory_.data() + first_, kind_, extents_, strides_}; }

  /// Changes the image only.
  void set(const Index& index, int64_t value) {
    unsigned char* const place =
        &image_[std::inner_product(index.begin(), index.end(), strides_.begin(), first_)];
    const auto store = [place](auto element) { std::memcpy(place, &element, sizeof(element)); };
    if (kind_ == nd::Kind::i32) store(static_cast<int32_t>(value));
    if (kind_ == nd::Kind::f32) store(static_cast<float>(value));
    if (kind_ == nd::Kind::f64) store(static_cast<double>(value));
  }
  void set_all(const std::function<int64_t(const Index&)>& value_at) {
    for_each_index(extents_, [&](const Index& index) { set(index, value_at(index)); });
  }

  void upload() { nd::copy(memory_, image_); }

  /// In every byte, gaps and guards included.
  [[nodiscard]] bool equals_image() const {
    std::vector<unsigned char> found(image_.size());
    nd::copy(found, memory_);
    return found == image_;
  }

 private:
  static constexpr int64_t guard_bytes = 64;

  nd::Kind kind_;
  Index extents_;
  Index strides_;
  int64_t first_ = guard_bytes;
  std::vector<unsigned char> image_;
  nd::Buffer<unsigned char> memory_;
};
