// Copies and events between two devices, for every pair that is present.
#include <gmock/gmock.h>

#include <array>
#include <cstring>

#include "devices.hpp"
#include "shutter.hpp"

namespace {

using nd::Route;
using Pair = std::pair<nd::Device, nd::Device>;

constexpr int64_t sheet_rows = 211;
constexpr int64_t sheet_columns = 307;
constexpr size_t sheet_size = sheet_rows * sheet_columns;

struct Vector3 {
  float x, y, z;
  friend bool operator==(const Vector3&, const Vector3&) = default;
};

std::vector<nd::Device> devices_of(const std::string& backend) {
  std::vector<nd::Device> devices;
  for (int index = 0; index < 2; ++index) {
    try {
      devices.emplace_back(backend + ":" + std::to_string(index));
    } catch (const nd::Error&) {
      if (is_needed(backend) && (index == 0 || backend == "emulator")) throw;
    }
  }
  return devices;
}

class Between : public OnDevice {
 protected:
  /// The ordered pairs of one of this back end's devices with another, or with an earlier one's.
  static std::vector<Pair> pairs() {
    std::vector<Pair> all;
    for (const std::string backend : {ALL_BUT_THE_HOST}) {
      for (const nd::Device other : devices_of(backend)) {
        for (const nd::Device own : devices_of(GetParam())) {
          if (own != other) all.emplace_back(own, other);
          if (backend != GetParam()) all.emplace_back(other, own);
        }
      }
      if (backend == GetParam()) break;
    }
    return all;
  }

  static std::string name_of(const Pair& pair) {
    return pair.first.name() + " to " + pair.second.name();
  }
};

template <class T>
T value_at(size_t index) {
  const auto number = static_cast<int>(index * 7 % 32749) + 1;
  if constexpr (std::is_same_v<T, Vector3>) {
    const auto x = static_cast<float>(number);
    return {x, x + 0.25F, -x};
  } else {
    return static_cast<T>(number);
  }
}

/// The second device holds the array transposed, inside a border that must stay zero.
template <class T>
void expect_round_trip(const Pair& pair, const nd::Stream* stream) {
  std::vector<T> values(sheet_size);
  for (size_t i = 0; i < sheet_size; ++i) values[i] = value_at<T>(i);
  nd::Buffer<T> first{pair.first, sheet_size};
  nd::Buffer<T> second{pair.second, (sheet_columns + 2) * (sheet_rows + 2)};
  nd::clear(second);
  const nd::View inside = second.view({sheet_columns + 2, sheet_rows + 2})
                              .slice(nd::range(1, sheet_columns + 1), nd::range(1, sheet_rows + 1))
                              .transpose();
  std::vector<T> back(second.size());
  const nd::Options chunked{.chunk_bytes = 1 << 16};
  if (stream == nullptr) {
    nd::copy(first, values);
    nd::copy(inside, first.view({sheet_rows, sheet_columns}), chunked);
    nd::copy(back, second);
  } else {
    const nd::Stream up{pair.first};
    const nd::Stream down{pair.second};
    nd::copy_async(first, values, up);
    stream->wait(up.record());
    nd::copy_async(inside, first.view({sheet_rows, sheet_columns}), *stream, chunked);
    down.wait(stream->record());
    nd::copy_async(back, second, down);
    down.synchronize();
  }
  std::vector<T> expected(back.size(), T{});
  for (size_t i = 0; i < sheet_size; ++i)
    expected[(i % sheet_columns + 1) * (sheet_rows + 2) + i / sheet_columns + 1] = values[i];
  EXPECT_TRUE(back == expected) << sizeof(T) << " B elements";
}

TEST_P(Between, EveryTypeGoesFromHostThroughBothDevicesAndBack) {
  for (const Pair& pair : pairs()) {
    SCOPED_TRACE(name_of(pair));
    std::cout << name_of(pair) << '\n';
    const std::array streams{nd::Stream{pair.first}, nd::Stream{pair.second},
                             nd::Stream{nd::Device{}}};
    for (size_t way = 0; way <= streams.size(); ++way) {
      const nd::Stream* const stream = way < streams.size() ? &streams[way] : nullptr;
      expect_round_trip<short>(pair, stream);
      expect_round_trip<int>(pair, stream);
      expect_round_trip<float>(pair, stream);
      expect_round_trip<double>(pair, stream);
      expect_round_trip<Vector3>(pair, stream);
    }
  }
}

TEST_P(Between, AsyncCopyWaitsForItsStreamAndHoldsUpNoOther) {
  if (is_under_compute_sanitizer()) GTEST_SKIP() << "the tool lets no work pass a shut stream";
  const std::vector<double> values = counting<double>(sheet_size);
  for (const Pair& pair : pairs()) {
    for (const nd::Device owner : {pair.first, pair.second}) {
      SCOPED_TRACE(name_of(pair) + " on " + owner.name());
      nd::Buffer<double> src{pair.first, sheet_size};
      nd::Buffer<float> held{pair.second, sheet_size};
      nd::Buffer<float> free{pair.second, sheet_size};
      nd::fill(src, 1);
      nd::fill(held, -1);
      const nd::Options chunked{.chunk_bytes = 1 << 15};
      nd::copy(free, src, chunked);  // Loads the kernels, which may wait for every stream.
      const nd::Stream shut{owner};
      Shutter shutter{shut};
      nd::copy_async(held, src, shut, chunked);
      nd::copy(src, values);
      nd::copy(free, src, nd::Stream{owner}, chunked);
      EXPECT_EQ(contents(free), counting<float>(sheet_size));
      EXPECT_EQ(contents(held), std::vector<float>(sheet_size, -1));
      EXPECT_TRUE(shutter.is_shut());
      shutter.open();
      shut.synchronize();
      EXPECT_EQ(contents(held), counting<float>(sheet_size));
    }
  }
}

TEST_P(Between, CopyWithoutAStreamFollowsTheDefaultOneOfTheSource) {
  const std::vector<int> values = counting<int>(4, 10);
  for (const Pair& pair : pairs()) {
    nd::Buffer<int> src{pair.first, 4};
    nd::Buffer<int> dst{pair.second, 4};
    nd::clear(src);
    nd::copy(dst, src);  // So that the next is quick.
    const nd::Stream stream = nd::Stream::default_of(pair.first);
    Shutter shutter{stream};
    nd::copy_async(src, values, stream);
    shutter.open_soon();
    nd::copy(dst, src);
    EXPECT_EQ(contents(dst), values) << name_of(pair);
    stream.synchronize();
  }
}

TEST_P(Between, OnlyThePayloadMovesAndScratchIsBounded) {
  const nd::Device other{"emulator:1"};
  constexpr int64_t n = 40 << 20;
  nd::Buffer<std::int16_t> narrow{other, n};
  nd::Buffer<int> wide{device(), n};
  const nd::Options relayed{.route = Route::relayed};
  // Every thousandth element passes the ring in the narrower type. A device of another back end
  // cannot use that ring's memory, and packs the elements into one of its own too.
  const nd::Explanation few =
      nd::Plan{narrow.view({1000}), wide.view({1000}, {1000}), relayed}.explain();
  EXPECT_EQ(few.pinned_scratch_bytes, (GetParam() == "emulator" ? 1 : 2) * 1000 * 2);

  nd::fill(wide, 70'000);
  ASSERT_TRUE(release_all_scratch(device()) && release_all_scratch(other));
  nd::copy(narrow, wide, relayed);
  EXPECT_LE(
      nd::scratch_usage(device()).peak_pinned_bytes + nd::scratch_usage(other).peak_pinned_bytes,
      64 << 20);
  EXPECT_LE(nd::scratch_usage(device()).peak_device_bytes, 64 << 20);
  EXPECT_TRUE(contents(narrow) == std::vector<std::int16_t>(n, 70'000 - 65'536));
}

TEST_P(Between, ExplanationOfARelayedCopyFollowsItsOptions) {
  nd::Buffer<int> src{device(), 64 * 64};
  nd::Buffer<int> dst{nd::Device{"emulator:1"}, 64 * 64};
  const auto explain = [&](bool dma_only) {
    return nd::Plan{dst.view({64, 64}),
                    src.view({64, 64}).flip(1),
                    {.dma_only = dma_only, .route = Route::relayed}}
        .explain();
  };
  // Without kernels on host memory, the reversed side goes through scratch on its device.
  EXPECT_GE(explain(true).device_scratch_bytes, 64 * 64 * 4);
  if (GetParam() == "emulator") {
    EXPECT_EQ(explain(false).device_scratch_bytes, 0);
  }
}

TEST_P(Between, FailedCopyOnAHostStreamLeavesNoWorkBehind) {
  const nd::Device other{"emulator:1"};
  constexpr int64_t n = 4 << 20;
  nd::Buffer<int> src{device(), n};
  nd::Buffer<int> dst{other, n};
  nd::clear(src);
  ASSERT_TRUE(release_all_scratch(device()) && release_all_scratch(other));
  // The first download is queued before the upload finds no scratch. Without `dma_only`, a kernel
  // could read the pinned slot and would need none.
  const nd::Options options{.dma_only = true, .route = Route::relayed};
  nd::configure_scratch(other, {.max_pinned_bytes = 0, .max_device_bytes = 0});
  for (const nd::Stream& stream : {nd::Stream{nd::Device{}}, nd::Stream::default_of({})}) {
    EXPECT_REFUSED(out_of_memory, nd::copy_async(dst.view().flip(0), src, stream, options));
    stream.synchronize();
    nd::release_scratch(device());
    EXPECT_EQ(nd::scratch_usage(device()).pinned_bytes, 0);
  }
  nd::configure_scratch(other, {});
}

RUN_ON(Between, ALL_BUT_THE_HOST);

TEST(Peers, DeviceThatReachesTheOtherNeedsNoHostMemory) {
  // The emulator's first device reaches the second, and not the other way round.
  nd::Buffer<int> first{nd::Device{"emulator:0"}, sheet_size};
  nd::Buffer<int> second{nd::Device{"emulator:1"}, sheet_size};
  const nd::View turned = second.view({sheet_columns, sheet_rows}).transpose();
  EXPECT_EQ(nd::Plan(first, second).explain().route, Route::dense);
  EXPECT_EQ(nd::Plan(first.view({sheet_rows, sheet_columns}), turned).explain().route,
            Route::tiles);
  EXPECT_EQ(nd::Plan(second, first).explain().route, Route::relayed);
  EXPECT_REFUSED(route_unavailable, nd::copy(second, first, {.route = Route::tiles}));
  EXPECT_REFUSED(route_unavailable,
                 nd::copy(first, first.view().flip(0), {.route = Route::relayed}));
  EXPECT_REFUSED(plan_mismatch, nd::Plan(first, second).run(second, first));
}

}  // namespace
