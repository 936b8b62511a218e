#include <gmock/gmock.h>

#include <cfenv>
#include <cmath>
#include <cstring>

#include "devices.hpp"
#include "model.hpp"
#include "random_rounds.hpp"
#include "shutter.hpp"
#include "workload/reference.hpp"

namespace {

using nd::Kind;
using nd::Memory;
using testing::ElementsAre;
using workload::Dice;
using workload::Operand;
using workload::Workload;

/// A random scale or bias for a copy, with its own extents and a place in a heap.
struct RandomCoefficient {
  RandomCoefficient(Dice& dice, const Workload& w, Place place, Model& model) {
    own.src.dtype =
        dice.pick<Kind>({Kind::f32, Kind::f32, Kind::f32, Kind::f64, Kind::bf16, Kind::i16});
    own.src.byte_swapped = dice.one_in(10);
    own.src.negated = dice.one_in(10);
    own.shape.assign(w.shape.begin() + dice.between(0, 1) * dice.between(0, std::ssize(w.shape)),
                     w.shape.end());
    own.src.strides.resize(own.shape.size());
    int64_t stride = own.src.dtype.size() * (dice.one_in(6) ? 2 : 1);
    for (const size_t axis : dice.permutation(own.shape.size())) {
      if (dice.one_in(2)) own.shape[axis] = 1;
      own.src.strides[axis] = dice.one_in(8) ? -stride : stride;
      stride *= own.shape[axis];
    }
    own.src.offset = (dice.one_in(10) ? 1 : 0) - own.begin(own.src);
    spot = {&model.add_heap(place, own.end(own.src)), 256};
    // Random bits would mostly be huge or tiny, and so hide the source.
    own.dst.dtype = Kind::f64;
    own.dst.strides = own.src.strides;
    const Workload encode{.name = {}, .group = {}, .shape = {}, .dst = own.src, .src = own.dst};
    for_each_element(own, 0, own.count(), [&](int64_t /*dst*/, int64_t at) {
      const double value = static_cast<double>(dice.between(-400, 400)) / 97;
      reference_element(encode, spot.heap->expected(spot.offset + at),
                        reinterpret_cast<const std::byte*>(&value));
    });
    spot.heap->write();
  }

  [[nodiscard]] nd::View view() const { return own.view(own.src, spot.heap->data(spot.offset)); }

  /// Returns its value for each element of `w`, in row-major order.
  template <class Real>
  [[nodiscard]] std::vector<Real> spread_over(const Workload& w) const {
    Workload spread = w;
    spread.src = own.src;
    for (size_t k = 0; k < own.shape.size(); ++k) spread.src.strides[k] *= own.shape[k] > 1 ? 1 : 0;
    spread.src.strides.insert(spread.src.strides.begin(), w.shape.size() - own.shape.size(), 0);
    return source_as<Real>(spread, spot);
  }

  template <class Real>
  static std::vector<Real> source_as(const Workload& w, Spot source) {
    Workload decode;
    decode.dst.dtype = nd::dtype_of<Real>;
    decode.src = w.src;
    std::vector<Real> values;
    for_each_element(w, 0, w.count(), [&](int64_t /*dst*/, int64_t at) {
      reference_element(decode, reinterpret_cast<std::byte*>(&values.emplace_back()),
                        source.heap->expected(source.offset + at));
    });
    return values;
  }

  Workload own;  // Its source is the coefficient.
  Spot spot{};
};

using MaybeCoefficient = std::optional<RandomCoefficient>;

template <class Real>
void expect_scaled(const Workload& w, Spot dst, Spot src, const MaybeCoefficient& scale,
                   const MaybeCoefficient& bias) {
  const std::vector<Real> values = RandomCoefficient::source_as<Real>(w, src);
  const std::vector<Real> scales = scale ? scale->spread_over<Real>(w) : std::vector<Real>{};
  const std::vector<Real> biases = bias ? bias->spread_over<Real>(w) : std::vector<Real>{};
  Workload encode = w;
  encode.src = {};
  encode.src.dtype = nd::dtype_of<Real>;
  size_t i = 0;
  for_each_element(w, 0, w.count(), [&](int64_t at, int64_t /*src*/) {
    // A volatile product is rounded before anything is added to it.
    const volatile Real product = scale ? values[i] * scales[i] : values[i];
    const Real result = bias ? product + biases[i] : product;
    reference_element(encode, dst.heap->expected(dst.offset + at),
                      reinterpret_cast<const std::byte*>(&result));
    ++i;
  });
}

bool is_real_number(nd::DType type) { return type.kind() != Kind::record && !type.is_complex(); }

Workload any_real_workload(Dice& dice, int64_t max_elements) {
  Workload w;
  do {
    w = random_workload(dice, max_elements);
  } while (!is_real_number(w.dst.dtype) || !is_real_number(w.src.dtype) ||
           w.dst.dtype == Kind::boolean);
  return w;
}

/// Has the narrow types, the aligned extents and the few channels of a tensor.
Workload tensor_workload(Dice& dice, int64_t max_elements) {
  const std::vector kinds{Kind::f8e4m3fn, Kind::f8e5m2, Kind::u8,   Kind::i8,  Kind::i16,
                          Kind::f16,      Kind::bf16,   Kind::bf16, Kind::f32, Kind::f32};
  Workload w;
  w.saturate = dice.one_in(2);
  for (int64_t left = dice.between(1, 4); left > 0 && w.count() * 40 <= max_elements; --left)
    w.shape.push_back(dice.pick<int64_t>({3, 4, 8, 16, 24, 40}));
  for (Operand* side : {&w.dst, &w.src}) {
    side->dtype = dice.pick(kinds);
    side->strides.resize(w.shape.size());
    int64_t stride = side->dtype.size();
    for (const size_t axis : dice.permutation(w.shape.size())) {
      side->strides[axis] = dice.one_in(12) ? -stride : stride;
      stride *= w.shape[axis];
    }
    side->offset = -w.begin(*side);
  }
  return w;
}

class ScaledCopies : public RandomRounds {
 protected:
  void check(Dice& dice, const std::vector<Place>& places, int64_t max_elements) const override {
    Workload w = (dice.one_in(2) ? tensor_workload : any_real_workload)(dice, max_elements);
    Model model;
    const Place to = dice.pick(places);
    const bool same_heap = dice.one_in(8);
    const Place from = same_heap ? to : dice.pick(places);
    if (same_heap && w.dst.dtype.size() == w.src.dtype.size() && dice.one_in(2)) {
      w.src.strides = w.dst.strides;
      w.src.offset = w.dst.offset;
    }
    const int64_t bytes = std::max(w.end(w.dst), w.end(w.src));
    const Spot dst{&model.add_heap(to, bytes), 256};
    const Spot src{same_heap ? dst.heap : &model.add_heap(from, bytes), 256};
    // Oclgrind, which runs those within one place, cannot hold a queue for the host.
    const auto any_place = [&] { return dice.pick<Place>({to, from, places.back()}); };
    MaybeCoefficient scale;
    MaybeCoefficient bias;
    if (!dice.one_in(5)) scale.emplace(dice, w, any_place(), model);
    if (!scale || dice.one_in(2)) bias.emplace(dice, w, any_place(), model);
    const auto is_wide = [](nd::DType type) { return type.size() >= 4 && type != Kind::f32; };
    (is_wide(w.dst.dtype) || is_wide(w.src.dtype) ? expect_scaled<double>
                                                  : expect_scaled<float>)(w, dst, src, scale, bias);
    model.accept_any_nan_in(w, dst);

    const nd::View target = w.view(w.dst, dst.heap->data(dst.offset));
    const nd::View origin = w.view(w.src, src.heap->data(src.offset));
    nd::Options options =
        w.options({.dma_only = dice.one_in(3),
                   .max_sms = dice.one_in(4) ? 2 : 0,
                   .threads = static_cast<int>(dice.between(0, 3)),
                   .chunk_bytes = dice.one_in(2) ? 256 + bytes / dice.between(1, 40) : 0});
    std::optional<nd::View> scale_view;
    std::optional<nd::View> bias_view;
    if (scale) options.scale = &scale_view.emplace(scale->view());
    if (bias) options.bias = &bias_view.emplace(bias->view());
    const nd::Stream stream{dice.pick<nd::Device>({nd::device_of(target), nd::device_of(origin),
                                                   places.size() > 1 ? nd::Device{} : device()})};
    const int64_t call = dice.between(0, 5);
    if (call == 0) nd::Plan{target, origin, options}.run_async(target, origin, stream);
    if (call == 1) nd::copy_batch_async({{target, origin}}, stream, options);
    if (call == 2) nd::copy(target, origin, options);
    if (call == 3) nd::copy(target, origin, stream, options);
    if (call > 3) nd::copy_async(target, origin, stream, options);
    stream.synchronize();
    ASSERT_EQ(model.fault(), "") << w.describe() << "\n"
                                 << nd::Plan{target, origin, options}.explain();
  }
};

TEST_P(ScaledCopies, SmallRandomOnesMatchTheReference) {
  check_rounds(4 * setting("NDCOPY_TEST_ROUNDS", 100), places(), 4000);
}

TEST_P(ScaledCopies, RandomOnesWithinTheDeviceMatchTheReference) {
  check_rounds(4 * setting("NDCOPY_TEST_ROUNDS", 100), {{device(), Memory::device}}, 4000);
}

TEST_P(ScaledCopies, LargeRandomOnesMatchTheReference) { check_rounds(12, places(), 300'000); }

TEST_P(ScaledCopies, BetweenTwoDevicesTheyMatchTheReference) {
  check_rounds(60,
               {{device().is_host() ? nd::Device{"emulator:0"} : device(), Memory::device},
                {nd::Device{"emulator:1"}, Memory::device},
                {device(), Memory::pageable}},
               6000);
}

// Each shape of vector kernel, for each pair of sizes, must give the bits of the host's loop.
TEST_P(ScaledCopies, AlignedRowsTranspositionsAndChannelsTakeVectorKernels) {
  if (GetParam() != "cuda" && GetParam() != "hip" && GetParam() != "emulator")
    GTEST_SKIP() << "it has no such kernels";
  const std::vector<uint8_t> numbers = counting<uint8_t>(1920, 7);
  nd::Buffer<float> factors = buffer_with(device(), counting<float>(200, 0.37F));
  nd::Buffer<float> dst{device(), numbers.size()};
  nd::Buffer<float> src{device(), numbers.size()};
  const std::vector kinds{Kind::f8e4m3fn, Kind::u8, Kind::bf16, Kind::f32};
  for (const int64_t channels : {1, 3, 4, 16}) {
    const nd::Indices extents{5, channels, 24};
    const nd::View scale =
        factors.view().slice(nd::range(0, 5 * channels)).reshape({5, channels, 1});
    const nd::View bias = factors.view().slice(nd::range(100, 124));
    const nd::Options options{.saturate = true, .scale = &scale, .bias = &bias};
    for (size_t pair = 0; pair < kinds.size() * kinds.size(); ++pair) {
      const nd::View to{dst.data(), kinds[pair / kinds.size()], extents};
      const nd::View from =
          nd::View{src.data(), kinds[pair % kinds.size()], {5, 24, channels}}.permute({0, 2, 1});
      SCOPED_TRACE(testing::Message{} << from.dtype().name() << " to " << to.dtype().name() << ", "
                                      << channels);
      nd::copy(from, nd::view(numbers.data(), extents));
      const nd::Plan plan{to, from, options};
      EXPECT_EQ(plan.explain().route, channels == 1 ? nd::Route::rows : nd::Route::tiles);
      plan.run(to, from);
      std::vector<float> actual(to.size());
      std::vector<float> expected(to.size());
      nd::copy(nd::View{actual.data(), to.dtype(), extents}, to);
      const std::vector<float> values = contents(src);
      const std::vector<float> near = contents(factors);
      const nd::ConstView near_scale = nd::view(near.data(), scale.extents());
      const nd::ConstView near_bias = nd::view(&near[100], {24});
      nd::copy(nd::View{expected.data(), to.dtype(), extents},
               nd::ConstView{values.data(), from.dtype(), extents, from.byte_strides()},
               {.saturate = true, .scale = &near_scale, .bias = &near_bias});
      EXPECT_EQ(std::memcmp(actual.data(), expected.data(), actual.size() * sizeof(float)), 0);
    }
  }
}

TEST_P(ScaledCopies, LongStridedCoefficientsMayBeWiderThanTheArithmetic) {
  constexpr int64_t count = 700;
  const std::vector<double> factors = counting<double>(2 * count, 1);
  const std::vector<int64_t> terms = counting<int64_t>(3 * count, 5);
  const nd::ConstView scale{factors.data(), Kind::f64, {count}, {16}};
  const nd::ConstView bias{terms.data(), Kind::i64, {count}, {24}};
  const std::vector<float> values = counting<float>(count, 2);
  nd::Buffer<float> dst{device(), count};
  nd::copy(dst, buffer_with(device(), values), {.scale = &scale, .bias = &bias});
  std::vector<float> expected(count);
  for (size_t i = 0; i < count; ++i) {
    expected[i] = values[i] * static_cast<float>(factors[2 * i]) + static_cast<float>(terms[3 * i]);
  }
  EXPECT_EQ(contents(dst), expected);
}

TEST_P(ScaledCopies, ThreadsShareAnyNumberOfRows) {
  constexpr int64_t columns = 100'000;
  for (const int64_t rows : {5, 7, 13}) {
    const std::vector<int> values = counting<int>(rows * columns);
    const std::vector<double> factors = counting<double>(rows, 2);
    const nd::ConstView scale = nd::view(factors.data(), {rows, 1});
    nd::Buffer<double> dst = buffer_with(device(), std::vector<double>(values.size(), -1));
    nd::copy(dst.view({rows, columns}), nd::view(values.data(), {rows, columns}),
             {.threads = 3, .scale = &scale});
    std::vector<double> expected(values.size());
    for (size_t i = 0; i < values.size(); ++i) expected[i] = values[i] * factors[i / columns];
    EXPECT_TRUE(contents(dst) == expected) << rows;
  }
}

TEST_P(ScaledCopies, TheProductIsRoundedBeforeTheSumInAnyFloatMode) {
  // The exact product is 1 + 2^-11 + 2^-24, whose last term a float loses.
  const nd::Buffer<float> src = buffer_with(device(), std::vector{1 + 0x1p-12F, -0.0F});
  nd::Buffer<float> dst{device(), 2};
  const double factor = 1 + 0x1p-12 + 0x1p-40;
  const nd::ConstView scale = nd::view(&factor, {});
  const std::vector terms{-1 - 0x1p-11F, -0.0F};
  const nd::ConstView bias = nd::view(terms);
  std::fesetround(FE_UPWARD);
  nd::copy(dst, src, {.scale = &scale, .bias = &bias});
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(contents(dst), ElementsAre(0, 0));
  nd::copy(dst, src, {.scale = &scale});
  EXPECT_TRUE(std::signbit(contents(dst)[1]));
}

TEST_P(ScaledCopies, ArraysAreReadInStreamOrderAndSingleNumbersAtTheCall) {
  const nd::Buffer<int16_t> src = buffer_with(device(), std::vector<int16_t>{1, 2});
  nd::Buffer<float> dst{device(), 2};
  std::vector<float> factors{2, 3};
  float term = 100;
  const nd::View scale = nd::view(factors);
  const nd::View bias = nd::view(&term, {});
  const nd::Plan plan{dst, src, {.scale = &scale, .bias = &bias}};
  const nd::Stream stream{device()};
  plan.run_async(dst, src, stream);
  stream.synchronize();
  term = 200;
  Shutter shutter{stream};
  plan.run_async(dst, src, stream);
  term = 300;
  factors[1] = 5;
  shutter.open();
  stream.synchronize();
  EXPECT_THAT(contents(dst), ElementsAre(202, 210));

  const nd::Stream slow{nd::Device{}};
  Shutter later{slow};
  slow.submit([&] { term = 400; });
  stream.wait(slow.record());
  later.open_soon();
  plan.run(dst, src, stream);
  EXPECT_THAT(contents(dst), ElementsAre(402, 410));
}

TEST_P(ScaledCopies, EachEntryOfABatchGetsTheSameCoefficients) {
  const std::vector<uint8_t> first{1, 2, 3, 4};
  const nd::Buffer<uint8_t> second = buffer_with(device(), std::vector<uint8_t>{5, 6});
  nd::Buffer<float> dst{device(), 6};
  const std::vector<float> factors{10, 100};
  const nd::ConstView scale = nd::view(factors);
  const nd::Batch batch{{dst.subview(0, 4).reshape({2, 2}), nd::view(first.data(), {2, 2})},
                        {dst.subview(4, 2), second.view()}};
  nd::BatchPlan{batch, {.scale = &scale}}.run();
  EXPECT_THAT(contents(dst), ElementsAre(10, 200, 30, 400, 50, 600));
  const nd::View written = dst.subview(4, 2);
  EXPECT_REFUSED(invalid_argument, nd::copy_batch(batch, {.scale = &written}));
  EXPECT_REFUSED(invalid_argument, nd::BatchPlan(batch, {.scale = &written}));
  EXPECT_THAT(contents(dst), ElementsAre(10, 200, 30, 400, 50, 600));
}

TEST_P(ScaledCopies, OnlyTheNarrowerTypeCrossesTheLink) {
  if (device().is_host()) GTEST_SKIP() << "the host has no link";
  constexpr int64_t count = 2 << 20;
  const float factor = 2;
  const nd::ConstView scale = nd::view(&factor, {});
  for (const Memory memory : {Memory::pinned, Memory::pageable}) {
    nd::Buffer<float> near{device(), count};
    nd::Buffer<float> far{device(), count, memory};
    for (const bool is_far_wide : {false, true}) {
      const nd::View there{near.data(), is_far_wide ? Kind::f8e4m3fn : Kind::f32, {count}};
      const nd::View here{far.data(), is_far_wide ? Kind::f32 : Kind::f8e4m3fn, {count}};
      for (const auto& [dst, src] : {std::pair{there, here}, std::pair{here, there}}) {
        const nd::Explanation how =
            nd::Plan{dst, src, {.chunk_bytes = count, .scale = &scale}}.explain();
        EXPECT_EQ(how.chunks, 1) << how;
        EXPECT_EQ(how.device_scratch_bytes, count) << how;
      }
    }
  }
}

TEST_P(ScaledCopies, BadCoefficientsAreRefusedAndWriteNothing) {
  nd::Buffer<float> a = buffer_with(device(), counting<float>(16));
  const nd::View dst = a.subview(0, 6).reshape({2, 3});
  const nd::View src = a.subview(6, 6).reshape({2, 3});
  const nd::View three = a.subview(12, 3);
  const auto with = [&](const nd::ConstView& scale) {
    const nd::ErrorCode foreseen = nd::check(dst, src, {.bias = &scale}).code();
    EXPECT_EQ(error_of([&] { nd::copy(dst, src, {.scale = &scale}); }), to_string(foreseen));
    return foreseen;
  };
  using enum nd::ErrorCode;
  EXPECT_EQ(with(a.subview(12, 2)), shape_mismatch);
  EXPECT_EQ(with(three.reshape({1, 1, 3})), shape_mismatch);
  for (const nd::DType type :
       {nd::DType{Kind::c64}, nd::DType{Kind::boolean}, nd::DType::record(4)})
    EXPECT_EQ(with(nd::View{three.data(), type, {1}}), unsupported_conversion);
  EXPECT_EQ(with(dst.slice(1)), invalid_argument);
  EXPECT_EQ(with(nd::view(static_cast<float*>(nullptr), {3})), invalid_argument);
  EXPECT_EQ(with(buffer_with(nd::Device{"emulator:1"}, counting<float>(3)).view()), wrong_device);
  const nd::View complex{dst.data(), Kind::c64, {3}};
  EXPECT_REFUSED(unsupported_conversion, nd::copy(complex, src.slice(0), {.scale = &three}));
  EXPECT_REFUSED(invalid_argument, nd::copy(dst, src, {.beta = 1, .scale = &three}));
  EXPECT_REFUSED(route_unavailable,
                 nd::copy(dst, src, {.route = nd::Route::rows, .scale = &three}));
  EXPECT_REFUSED(invalid_argument, nd::fill(dst, 1.0F, {.scale = &three}));
  EXPECT_REFUSED(invalid_argument, nd::gather(dst, src, std::vector{1, 0}, 0, {.bias = &three}));
  nd::copy(dst.slice(nd::range(0, 0)), src.slice(nd::range(0, 0)), {.scale = &three});
  EXPECT_EQ(contents(a), counting<float>(16));
}

RUN_ON(ScaledCopies, ALL_DEVICES);

}  // namespace
