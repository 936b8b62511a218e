// Copies of every rank, pair of memories and group, for the CPU and the GPU alike.
#pragma once

#include "reference.hpp"

/// Random layouts for each launch, besides the fixed ones.
inline int random_rounds = 6;

template <int Rank>
struct CopyCall {
  template <class Group, class D, class S>
  ON_DEVICE void operator()(const Group& group, const Case& c, D* dst, const S* src) const {
    ndk::copy(group, view_of<Rank>(dst, c, c.dst), view_of<Rank>(src, c, c.src));
  }
};

template <int Rank, bool Typed = false>
void copies_rank() {
  using T = std::uint16_t;
  for_each_launch([](Launch launch) {
    const auto copies = [&](const Case& c) {
      check<T, T, Typed>(c, launch, CopyCall<Rank>{}, moved);
    };
    copies(rows_case(Rank, 301, 304));          // Longer than any group, with an odd end.
    copies(rows_case(Rank, 301, 301, 17, 32));  // Odd and misaligned.
    copies(rows_case(Rank, 1, 3));              // Fewer elements than threads.
    copies(rows_case(Rank, 0, 8));
    for (int round = 0; round < random_rounds; ++round) copies(random_case(Rank, capacity<T>));
    if (launch.dst == launch.src) {
      launch.one_array = true;
      copies(rows_case(Rank, 43, 96, 16, 64));  // The rows interleave.
      Case alternate = rows_case(Rank, 43, 96, 16, 17);
      if constexpr (Rank > 0) alternate.dst.strides[Rank - 1] = alternate.src.strides[Rank - 1] = 2;
      copies(alternate);
    }
  });
}

/// Random layouts of rank 2 for every launch.
template <class D, class S, class Call, class Rule>
void check_everywhere(const Call& call, const Rule& rule) {
  for_each_launch([&](const Launch& launch) {
    for (int round = 0; round <= random_rounds; ++round) {
      check<D, S>(random_case(2, std::min(capacity<D>, capacity<S>)), launch, call, rule);
    }
  });
}

struct Rgb {
  unsigned char channels[3];
};
struct Quaternion {
  float parts[4];
};

inline void copies_any_element_size() {
  check_everywhere<std::uint8_t, std::uint8_t>(CopyCall<2>{}, moved);
  check_everywhere<Rgb, Rgb>(CopyCall<2>{}, moved);
  check_everywhere<Quaternion, Quaternion>(CopyCall<2>{}, moved);
}

/// A record that is aligned to less than its size may lie at any multiple of its alignment.
inline void copies_records_at_their_own_alignment() {
  const Image dst = distinct_values<Quaternion>(0);
  const Image src = distinct_values<Quaternion>(1);
  const auto shifted = [] ON_DEVICE(AnyGroup group, void* to, const void* from) {
    ndk::copy(
        group, ndk::view<9>(reinterpret_cast<Quaternion*>(static_cast<char*>(to) + 20)),
        ndk::view<9>(reinterpret_cast<const Quaternion*>(static_cast<const char*>(from) + 8)));
  };
  Image expected = dst;
  std::memcpy(expected.bytes + 20, src.bytes + 8, 9 * sizeof(Quaternion));
  expect_image(run({}, dst, src, shifted), expected, {}, {});
}

struct ClipCall {
  template <class Group, class T>
  ON_DEVICE void operator()(const Group& group, const Case& c, T* dst, const T* src) const {
    ndk::copy(group, tile_of(dst, c, c.dst), tile_of(src, c, c.src));
  }
};

struct AsyncPaddedCall {
  template <class Group, class T>
  ON_DEVICE void operator()(const Group& group, const Case& c, T* dst, const T* src) const {
    copy_async_and_wait(group, view_of<2>(dst, c, c.dst), tile_of(src, c, c.src).padded(42));
  }
};

inline void clips_both_sides() {
  for_each_launch([](const Launch& launch) {
    for (int round = 0; round <= 2 * random_rounds; ++round) {
      Case c = random_case(2, capacity<float>);
      if (round % 3 != 0) overhang(c.dst, c);
      if (round % 3 != 1) overhang(c.src, c);
      check<float, float>(c, launch, ClipCall{}, moved);
    }
  });
}

inline void copies_asynchronously_with_padding() {
  for_each_launch([](const Launch& launch) {
    for (int round = 0; round <= 2 * random_rounds + 1; ++round) {
      Case c = round < 2 ? rows_case(2, 43, 48) : random_case(2, capacity<Half>);
      if (round % 2 != 0) overhang(c.src, c);
      check<Half, Half>(c, launch, AsyncPaddedCall{}, moved, nearest<Half>(42));
    }
  });
}

template <int Rows, int Columns>
struct StaticPaddedCall {
  template <class Group, class T>
  ON_DEVICE void operator()(const Group& group, const Case& c, T* dst, const T* src) const {
    const auto from =
        ndk::tile<Rows, Columns>(array_of(src, c.src), {c.src.origin[0], c.src.origin[1]});
    ndk::copy(group, view_of<2>(dst, c, c.dst), from.padded(-1));
  }
};

/// Neither extent is a multiple of the widest pack, and either may be the fastest.
inline void copies_a_static_tile() {
  for_each_launch([](const Launch& launch) {
    for (int round = 0; round <= 2 * random_rounds; ++round) {
      Case c{2, {3, 10}, {}, {}};
      while (!randomise(c, capacity<float>)) continue;
      if (round % 2 == 0) overhang(c.src, c);
      check<float, float, true>(c, launch, StaticPaddedCall<3, 10>{}, moved, -1.0F);
    }
  });
}

struct StaticDenseCall {
  template <class Group, class T>
  ON_DEVICE void operator()(const Group& group, const Case& c, T* dst, const T* src) const {
    ndk::copy(group, ndk::view<5, 1, 3>(dst + c.dst.offset),
              ndk::view<5, 1, 3>(src + c.src.offset));
  }
};

/// Rows of 3 merge into one of 15.
inline void copies_a_static_dense_array() {
  for_each_launch([](const Launch& launch) {
    Case c{3, {5, 1, 3}, {}, {}};
    for (const int offset : {16, 17, 18}) {
      c.dst = rows_side(c, offset, 3);
      c.src = rows_side(c, pick({32, offset}), 3);
      check<float, float, true>(c, launch, StaticDenseCall{}, moved);
    }
  });
}

/// Transposes through a built-in array, which on a GPU lies in registers.
inline void copies_through_a_built_in_array() {
  const auto call = [] ON_DEVICE(AnyGroup /*group*/, const Case& c, float* dst, const float* src) {
    float registers[6][2];
    const auto thread = ndk::this_thread();
    ndk::copy(thread, ndk::view(registers).transpose(), view_of<2>(src, c, c.src));
    const auto& constant = registers;
    float again[12];
    const auto hinted = ndk::view<6, 2>(again, {1, 6}).in_registers();
    ndk::copy(thread, hinted, constant);
    ndk::copy(thread, view_of<2>(dst, c, c.dst).permute<1, 0>(), hinted);
  };
  for (int round = 0; round <= 8 * random_rounds; ++round) {
    Case c{2, {2, 6}, {}, {}};
    while (!randomise(c, capacity<float>)) continue;
    check<float, float>(c, {Threads::thread}, call, moved);
  }
}

inline constexpr Test layout_tests[] = {
    {"layout: rank 0", copies_rank<0>},
    {"layout: rank 1, each type of group", copies_rank<1, true>},
    {"layout: rank 2", copies_rank<2>},
    {"layout: rank 3", copies_rank<3>},
    {"layout: rank 4", copies_rank<4>},
    {"layout: rank 5", copies_rank<5>},
    {"element: any size", copies_any_element_size},
    {"element: records at their own alignment", copies_records_at_their_own_alignment},
    {"tile: clips both sides", clips_both_sides},
    {"tile: asynchronous, padded", copies_asynchronously_with_padding},
    {"static: padded tile", copies_a_static_tile},
    {"static: dense array", copies_a_static_dense_array},
    {"static: built-in array", copies_through_a_built_in_array},
};
