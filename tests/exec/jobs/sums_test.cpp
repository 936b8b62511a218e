// Scatters that add to their destination, in order or in any order.
#include "devices.hpp"
#include "workload/random.hpp"

namespace {

using nd::Kind;
using workload::Dice;

using Sums = OnDevice;
using Numbers = std::vector<std::complex<double>>;

/// Scatters the rows of `values` into `places` rows of ones, all of `dtype`.
Numbers scattered_into_ones(nd::Device device, nd::DType dtype, nd::Order order, int64_t places,
                            const std::vector<double>& values, const std::vector<int>& indices,
                            const nd::Options& options) {
  const int64_t count = std::ssize(indices);
  const int64_t length = std::ssize(values) / count;
  nd::Buffer<std::byte> memory{device,
                               static_cast<size_t>((count + places) * length * dtype.size())};
  const nd::View all{memory.data(), dtype, {count + places, length}, order};
  const nd::View sums = all.slice(nd::range(0, places));
  const nd::View terms = all.slice(nd::range(places, places + count));
  nd::fill(sums, 1);
  nd::copy(terms, nd::view(values.data(), {count, length}));
  nd::scatter(sums, terms, buffer_with(device, indices), 0, options);
  Numbers result(places * length);
  nd::copy(nd::view(result.data(), {places, length}), sums);
  return result;
}

// Sums of floats of many sizes come out differently in any other order.
TEST_P(Sums, RepeatedIndicesAccumulateInTheirOrder) {
  constexpr size_t count = (1 << 20) + 5000;
  Dice dice{2};
  std::vector<int> indices(count);
  std::vector<float> values(count);
  std::vector<float> expected(777, 1);
  for (size_t i = 0; i < count; ++i) {
    indices[i] = static_cast<int>(dice.between(0, 776));
    values[i] = static_cast<float>(dice.between(-999'999, 999'999)) /
                static_cast<float>(dice.between(1, 9999));
    expected[indices[i]] += values[i];
  }
  nd::Buffer<float> sums = buffer_with(device(), std::vector<float>(777, 1));
  nd::scatter(sums, buffer_with(device(), values), buffer_with(device(), indices), 0, {.beta = 1});
  EXPECT_EQ(contents(sums), expected);

  std::vector<float> on_host(777, 1);
  nd::scatter(on_host, buffer_with(device(), values), indices, 0,
              {.beta = 1, .chunk_bytes = 1 << 20});
  EXPECT_EQ(on_host, expected);
}

// Sums of small whole numbers are exact in all types but the 8-bit floats, so each order gives the
// same result.
TEST_P(Sums, InAnyOrderEveryUpdateIsAppliedOnce) {
  constexpr int64_t count = 3000;
  constexpr int64_t places = 100;
  constexpr int64_t length = 3;
  Dice dice{5};
  std::vector<int> indices(count);
  std::vector<double> values(count * length);
  for (int& index : indices) index = static_cast<int>(dice.between(0, places - 1));
  for (double& value : values) value = static_cast<double>(dice.between(0, 1));
  for (const nd::DType dtype : nd::all_number_kinds()) {
    if (dtype == Kind::boolean || dtype == Kind::f8e4m3fn || dtype == Kind::f8e5m2) continue;
    for (const double alpha : {1, 2}) {
      Numbers expected(places * length, 1);
      for (int64_t i = 0; i < count * length; ++i)
        expected[indices[i / length] * length + i % length] += alpha * values[i];
      const Numbers actual =
          scattered_into_ones(device(), dtype, nd::row_major, places, values, indices,
                              {.alpha = alpha, .beta = 1, .any_order = true});
      ASSERT_EQ(actual, expected) << dtype.name() << ", alpha " << alpha;
    }
  }
}

// Sums of this size give a thread several elements of a row: more, the longer the row is.
TEST_P(Sums, InAnyOrderLargeSumsOfRowsOfAnyLengthLoseNoUpdate) {
  constexpr int64_t count = 9000;
  constexpr int64_t places = 300;
  Dice dice{6};
  std::vector<int> indices(count);
  for (int& index : indices) index = static_cast<int>(dice.between(0, places - 1));
  for (const int64_t length : {32, 49, 64, 83, 131}) {
    std::vector<double> values(count * length);
    Numbers expected(places * length, 1);
    for (int64_t i = 0; i < count * length; ++i) {
      values[i] = static_cast<double>(dice.between(0, 2));
      expected[indices[i / length] * length + i % length] += values[i];
    }
    for (const nd::DType dtype : {Kind::f16, Kind::bf16, Kind::f32}) {
      const Numbers actual = scattered_into_ones(device(), dtype, nd::row_major, places, values,
                                                 indices, {.beta = 1, .any_order = true});
      ASSERT_EQ(actual, expected) << dtype.name() << ", rows of " << length;
    }
  }
}

TEST_P(Sums, InAnyOrderASumOfEightBitFloatsLosesNoUpdate) {
  nd::Buffer<nd::Float8E4M3FN> numbers{device(), 16};
  nd::fill(numbers, 1);
  nd::scatter(numbers.subview(0, 2), numbers.subview(2, 14),
              buffer_with(device(), std::vector<int>(14, 1)), 0, {.beta = 1, .any_order = true});
  std::vector<int> sums(2);
  nd::copy(sums, numbers.subview(0, 2));
  EXPECT_EQ(sums, (std::vector{1, 15}));
}

// With a beta of -1 the result depends on the order, and stays a small whole number.
TEST_P(Sums, RunsOfEveryLengthAlongLongRowsKeepTheirOrder) {
  constexpr int64_t places = 60;
  constexpr int64_t length = 163;
  Dice dice{7};
  std::vector<int> indices;
  for (int place = 0; place < places; ++place) indices.insert(indices.end(), place, place);
  const int64_t count = std::ssize(indices);
  for (int64_t i = 1; i < count; ++i) std::swap(indices[i], indices[dice.between(0, i)]);
  std::vector<double> values(count * length);
  for (double& value : values) value = static_cast<double>(dice.between(0, 3));
  Numbers expected(places * length, 1);
  for (int64_t i = 0; i < count * length; ++i) {
    std::complex<double>& sum = expected[indices[i / length] * length + i % length];
    sum = values[i] - sum;
  }
  for (const nd::DType dtype : {Kind::i8, Kind::f16, Kind::f32, Kind::c128}) {
    for (const nd::Order order : {nd::row_major, nd::column_major}) {
      const Numbers actual =
          scattered_into_ones(device(), dtype, order, places, values, indices, {.beta = -1});
      ASSERT_EQ(actual, expected) << dtype.name();
    }
  }
}

TEST_P(Sums, AnIndexWhoseLowBitsNameAPlaceIsOutOfRange) {
  if (device().is_host()) GTEST_SKIP() << "the host's indices are checked at the call";
  nd::Buffer<int> sums = buffer_with(device(), std::vector{10, 20});
  const nd::Buffer<int64_t> indices =
      buffer_with<int64_t>(device(), {1, (int64_t{1} << 44) + 1, 1});
  EXPECT_REFUSED(out_of_bounds, nd::scatter(sums, buffer_with(device(), std::vector{1, 2, 4}),
                                            indices, 0, {.beta = 1}));
  EXPECT_EQ(contents(sums), (std::vector{10, 25}));
}

// A GPU adds 16-bit floats in pairs, which must leave the neighbours of a row as they are.
TEST_P(Sums, InAnyOrderHalvesBesideARowKeepTheirBits) {
  constexpr std::uint16_t nan = 0x7fc1;
  for (const auto& [kind, one, two] :
       {std::tuple{Kind::f16, 0x3c00, 0x4000}, {Kind::bf16, 0x3f80, 0x4000}}) {
    const auto ones = buffer_with(device(), std::vector<std::uint16_t>(8, one));
    for (const auto& [first, length] : {std::pair{0, 4}, {1, 4}, {0, 3}}) {
      std::vector<std::uint16_t> expected(6, nan);
      std::fill_n(&expected[first], length, 0);
      nd::Buffer<std::uint16_t> row = buffer_with(device(), expected);
      nd::scatter(nd::View{row.data() + first, kind, {1, length}},
                  nd::ConstView{ones.data(), kind, {2, length}},
                  buffer_with(device(), std::vector{0, 0}), 0, {.beta = 1, .any_order = true});
      std::fill_n(&expected[first], length, two);
      EXPECT_EQ(contents(row), expected);
    }
  }
}

TEST_P(Sums, InAnyOrderHalvesThatNoIndexNamesKeepTheirBits) {
  const nd::Buffer<int> indices = buffer_with(device(), std::vector{0, 3, 4, 7, 8, 3, 0, 8, 7, 4});
  for (const auto& [kind, one, two] :
       {std::tuple{Kind::f16, 0x3c00, 0x4000}, {Kind::bf16, 0x3f80, 0x4000}}) {
    const auto ones = buffer_with(device(), std::vector<std::uint16_t>(10, one));
    // These are two NaNs with payloads, both zeros, the least subnormal, and a normal number.
    for (const std::uint16_t other : {0x7fc1, 0xff81, 0x0000, 0x8000, 0x0001, 0x1234}) {
      for (const int first : {0, 1}) {
        std::vector<std::uint16_t> expected(12, other);
        for (const int place : {0, 3, 4, 7, 8}) expected[first + place] = 0;
        nd::Buffer<std::uint16_t> sums = buffer_with(device(), expected);
        nd::scatter(nd::View{sums.data() + first, kind, {9}},
                    nd::ConstView{ones.data(), kind, {10}}, indices, 0,
                    {.beta = 1, .any_order = true});
        for (const int place : {0, 3, 4, 7, 8}) expected[first + place] = two;
        EXPECT_EQ(contents(sums), expected) << other << " from " << first;
      }
    }
  }
}

RUN_ON(Sums, ALL_DEVICES);

}  // namespace
