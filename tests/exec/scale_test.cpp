// More than 2^32 elements on every route. These need 10 GiB on the host, and as much on a device,
// so they run only if NDCOPY_TEST_HUGE is set.
#include <atomic>

#include "devices.hpp"
#include "random_copies.hpp"
#include "workload/threads.hpp"

namespace {

using nd::Route;
using Byte = std::uint8_t;

class Scale : public OnDevice {
 protected:
  // Odd, so that no kernel can take several elements as one.
  static constexpr int64_t n = 65'603;
  static constexpr int64_t pitch = n + 2;
  static constexpr Byte blank = 255;
  static_assert(n * n > int64_t{1} << 32);

  void SetUp() override {
    if (setting("NDCOPY_TEST_HUGE", 0) == 0) GTEST_SKIP() << "NDCOPY_TEST_HUGE is not set";
    OnDevice::SetUp();
  }

  /// Differs between places that are a multiple of 2^31 apart, and is never blank.
  static Byte value_at(int64_t row, int64_t column) {
    return static_cast<Byte>((row * 89 + column * 7 + (row >> 8) + (column >> 7)) & 127);
  }

  [[nodiscard]] nd::Buffer<Byte> make_source(nd::Memory memory) const {
    nd::Buffer<Byte> host{device(), n * n,
                          memory == nd::Memory::device ? nd::Memory::pageable : memory};
    for_each_row([&](int64_t row) {
      for (int64_t column = 0; column < n; ++column)
        host.data()[row * n + column] = value_at(row, column);
    });
    if (memory != nd::Memory::device || device().is_host()) return host;
    nd::Buffer<Byte> on_device{device(), n * n};
    nd::copy(on_device, host);
    return on_device;
  }

  template <class Work>
  static void for_each_row(const Work& work) {
    workload::in_parallel(n * n, [&](int64_t first, int64_t last) {
      for (int64_t row = (first + n - 1) / n; row * n < last; ++row) work(row);
    });
  }

  /// Counts the wrong bytes of a square with this pitch, gaps included, and blanks it.
  template <class Expected>
  int64_t take_wrong(nd::Buffer<Byte>& result, int64_t row_pitch, const Expected& expected) {
    const Byte* bytes = result.data();
    if (!result.device().is_host()) {
      fetched_.resize(result.size());
      nd::copy(fetched_, result);
      bytes = fetched_.data();
    }
    std::atomic<int64_t> wrong{0};
    for_each_row([&](int64_t row) {
      const Byte* const line = bytes + row * row_pitch;
      int64_t own = row_pitch > n && (line[n] != blank || line[n + 1] != blank) ? 1 : 0;
      for (int64_t column = 0; column < n; ++column)
        own += line[column] != expected(row, column) ? 1 : 0;
      wrong += own;
    });
    nd::fill(result, blank);
    return wrong;
  }

  [[nodiscard]] nd::Buffer<Byte> make_result(nd::Memory memory) const {
    nd::Buffer<Byte> result{device(), n * pitch, memory};
    nd::fill(result, blank);
    return result;
  }

  static constexpr auto straight = [](int64_t row, int64_t column) {
    return value_at(row, column);
  };
  static constexpr auto turned = [](int64_t row, int64_t column) { return value_at(column, row); };
  static constexpr auto flipped = [](int64_t row, int64_t column) {
    return value_at(n - 1 - row, column);
  };

 private:
  nd::Buffer<Byte> fetched_;
};

TEST_P(Scale, EveryRouteWithinOneMemory) {
  const nd::Buffer<Byte> source = make_source(nd::Memory::device);
  nd::Buffer<Byte> result = make_result(nd::Memory::device);
  const nd::ConstView src = source.view({n, n});
  const nd::View dst = result.view({n, n}, {pitch, 1});
  nd::copy(result.view({n, n}), src, {.route = Route::dense});
  EXPECT_EQ(take_wrong(result, n, straight), 0);
  for (const Route route : {Route::rows, Route::elements, Route::buffered}) {
    nd::copy(dst, src.flip(0), {.route = route});
    EXPECT_EQ(take_wrong(result, pitch, flipped), 0) << to_string(route);
  }
  nd::copy(dst, src.transpose(), {.route = Route::tiles});
  EXPECT_EQ(take_wrong(result, pitch, turned), 0);

  nd::Batch rows;
  for (int64_t row = 0; row < n; ++row) rows.add(dst.slice(row), src.slice(n - 1 - row));
  nd::copy_batch(rows);
  EXPECT_EQ(take_wrong(result, pitch, flipped), 0);
  const std::vector<int> indices = counting<int>(n);
  nd::gather(dst, src, nd::view(indices).flip(0));
  EXPECT_EQ(take_wrong(result, pitch, flipped), 0);
}

TEST_P(Scale, EveryRouteAcrossTheLink) {
  if (device().is_host()) GTEST_SKIP() << "the host has no link";
  for (const bool up : {true, false}) {
    const nd::Buffer<Byte> source = make_source(up ? nd::Memory::pinned : nd::Memory::device);
    nd::Buffer<Byte> result = make_result(up ? nd::Memory::device : nd::Memory::pinned);
    const nd::View dst = result.view({n, n}, {pitch, 1});
    for (const Route route : {Route::dma, Route::mapped, Route::staged, Route::packed}) {
      nd::copy(dst, source.view({n, n}), {.route = route});
      EXPECT_EQ(take_wrong(result, pitch, straight), 0)
          << to_string(route) << (up ? " up" : " down");
    }
    if (up) continue;
    nd::Buffer<Byte> far{nd::Device{"emulator:1"}, n * n};
    nd::copy(far, source, {.route = Route::relayed});
    nd::copy(result.view({n * n}), far);
    EXPECT_EQ(take_wrong(result, n, straight), 0) << "relayed";
  }
}

RUN_ON(Scale, "host", "cuda", "hip");

}  // namespace
