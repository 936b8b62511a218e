// A C++ program for what is new in release 0.2.0. It must keep working, so never change it.
// Usage: program DEVICE...
#include <algorithm>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <ndcopy/ndcopy.hpp>
#include <numeric>
#include <vector>

namespace nd = ndcopy;
using Ints = std::vector<int>;

#define CHECK(...) ((__VA_ARGS__) ? void() : fail(__LINE__))
#define CHECK_THROWS(name, ...) CHECK(code_of([&] { (void)(__VA_ARGS__); }) == nd::ErrorCode::name)

[[noreturn]] static void fail(int line) {
  std::fprintf(stderr, "The check in line %d failed.\n", line);
  std::abort();
}

template <class Call>
static nd::ErrorCode code_of(const Call& call) {
  try {
    call();
  } catch (const nd::Error& error) {
    return error.code();
  }
  return nd::ErrorCode::ok;
}

static Ints counting(int count, int first = 0) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Returns the elements in row-major order.
static Ints values_of(const nd::ConstView& array) {
  Ints values(array.size());
  nd::copy(nd::view(values.data(), array.extents()), array);
  return values;
}

static void calls_for_bindings(nd::Device device) {
  CHECK(std::ranges::count(nd::all_number_kinds(), nd::Kind::f8e5m2) == 1);
  CHECK(std::ranges::count(nd::all_error_codes(), nd::ErrorCode::ok) == 1);
  CHECK(std::ranges::count(nd::all_routes(), nd::Route::automatic) == 1);
  CHECK(device.name().starts_with(device.backend()) && device.index() == 0);
  if (!device.is_host()) CHECK(nd::device_for_rank(0, device.backend()) == device);

  const nd::Stream stream{device};
  nd::Buffer<int> there{device, 4};
  CHECK(!stream.is_capturing() && there.view().lies_within(there.data(), 16));
  CHECK(!there.view().lies_within(there.data(), 15));
  const double values[] = {5, 6, 7};
  nd::Timer timer;
  nd::fill(there, &values[0], nd::Kind::f64);
  nd::fill_async(there.subview(1, 1), &values[1], nd::Kind::f64, stream);
  nd::fill(there.subview(2, 1), &values[2], nd::Kind::f64, stream);
  CHECK(values_of(there.view()) == Ints{5, 6, 7, 5});

  Ints picked(2);
  const Ints indices{2, 1};
  const nd::ConstView picks = nd::view(indices);
  nd::copy_indexed(picked, there, nd::OptionalView{}, &picks);
  nd::copy_indexed_async(there, picked, &picks, nullptr, 0, stream, {.alpha = 10});
  nd::copy_indexed(picked, there.subview(0, 2), nullptr, nullptr, 0, stream, {.timer = &timer});
  CHECK(picked == Ints{5, 60} && values_of(there.view()) == Ints{5, 60, 70, 5});
  CHECK(timer.seconds() >= 0);
}

static void conversions(nd::Device device) {
  nd::Buffer<nd::Float8E4M3FN> narrow{device, 4};
  nd::copy(narrow, Ints{17, 19, 1000, -1000}, {.saturate = true});
  CHECK(values_of(narrow.view()) == Ints{16, 20, 448, -448});
  nd::Float8E5M2 wide[2] = {};
  nd::copy(wide, narrow.subview(1, 2));
  CHECK(wide[0].bits == 0x4d && wide[1].bits == 0x5f);
  CHECK(nd::DType::parse("f8e4m3fn") == nd::Kind::f8e4m3fn);

  const std::vector<float> factors{0.5, 2};
  const Ints offsets{100, 200};
  const nd::ConstView scale = nd::view(factors), bias = nd::view(offsets.data(), {2, 1});
  Ints result(4);
  nd::copy(nd::view(result.data(), {2, 2}), narrow.view({2, 2}), {.scale = &scale, .bias = &bias});
  CHECK(result == Ints{108, 140, 424, -696});

  const nd::DType pair = nd::DType::complex_record(4);
  CHECK(pair.is_complex_record() && pair == nd::DType::record(4));
  const nd::View from{result.data(), pair, {2}, {4}};
  const nd::View to{result.data() + 2, pair, {2}, {4}};
  CHECK_THROWS(unsupported_conversion, nd::copy(to, from, {.conjugate = true}));
}

static void indexed_plans(nd::Device device) {
  nd::Buffer<int> cache{device, 6};
  nd::copy(cache, counting(6, 10));
  Ints saved(4, -1);
  const nd::View slots = nd::view(saved.data(), {2, 1, 2}), layers = cache.view({2, 1, 3});
  const nd::Batch pairs{{slots.slice(0), layers.slice(0)}, {slots.slice(1), layers.slice(1)}};
  const nd::IndexedPlan plan{pairs, 1, {.skip_negative = true}};
  const Ints padded{2, -1}, swapped{1, 0}, last{1};
  const nd::IndexedPlan::IndicesOrNone none = std::nullopt;
  plan.run(none, nd::view(padded));
  CHECK(saved == Ints{12, -1, 15, -1} && plan.size() == 2 && plan.slice(1, 2).size() == 1);
  const nd::Stream stream{device};
  plan.slice(1, 2).run_async(none, nd::view(swapped), stream);
  plan.slice(0, 1).run(nd::view(last), nd::view(last), stream);
  CHECK(saved == Ints{12, 11, 14, 13});
  CHECK_THROWS(out_of_bounds, plan.slice(1, 3));
  nd::scatter(cache, saved, Ints{5, 0, 5, 2}, 0, {.beta = 1, .any_order = true});
  CHECK(values_of(cache.view()) == Ints{21, 11, 25, 13, 14, 41});
}

static void pools(nd::Device device) {
  const nd::Stream stream{device};
  const nd::MemoryPool pool{device, nd::Memory::device, {.max_bytes = 1 << 24}};
  CHECK(pool.device() == device && (device.is_host() || pool.memory() == nd::Memory::device));
  CHECK_THROWS(out_of_memory, pool.allocate<char>(1 << 25));
  for (int first : {10, 20}) {
    nd::Buffer<int> buffer = pool.allocate<int>(3, stream);
    nd::copy(buffer, counting(3, first), stream);
    CHECK(values_of(buffer.view()) == counting(3, first) && pool.statistics().used_bytes >= 12);
  }
  stream.synchronize();
  const nd::PoolStatistics counts = pool.statistics();
  CHECK(counts.allocations >= 2 && counts.driver_allocations == 1 && counts.used_bytes == 0);
  CHECK(counts.peak_used_bytes >= 12 && counts.peak_held_bytes >= counts.held_bytes);
  CHECK(pool.release() == counts.held_bytes && pool.statistics().held_bytes == 0);

  pool.configure({.max_cached_bytes = 4096, .may_wait = false, .reuses_lent_blocks = false});
  const nd::PoolSettings settings = pool.settings();
  CHECK(settings.max_bytes == SIZE_MAX && settings.max_cached_bytes == 4096);
  CHECK(!settings.may_wait && !settings.reuses_lent_blocks);
  nd::Buffer<int> pinned = nd::MemoryPool::default_of(device, nd::Memory::pinned).allocate<int>(2);
  nd::Buffer<int> lent = pool.allocate<int>(2, stream);
  nd::Tracked<int> tracked{pool, 2, stream};
  nd::copy(tracked.write(), Ints{7, 8});
  nd::copy_async(tracked, tracked, stream, {.alpha = 2});
  nd::copy_async(lent, tracked.read(stream), stream);
  nd::copy_async(pinned, lent, stream);
  nd::note_use(pinned, stream);
  nd::detach_stream(lent);
  nd::mark_lent(lent);
  stream.synchronize();
  CHECK(pinned.data()[0] == 14 && pinned.data()[1] == 16);
}

static void members_and_blocks(nd::Device device) {
  Ints array = counting(12);
  const nd::MemoryPool pool{device};
  const nd::FieldTotals before = nd::field_totals();
  nd::Field parent = nd::Field::wrap(device, nd::view(array.data(), {4, 3}),
                                     {.mirror_pool = &pool, .mapping = nd::Mapping::none});
  nd::Field first = parent.member(1, 0), rest = parent.member(1, nd::range(1, 3));
  nd::fill(first.read_write(nd::on_device, 1), -3);
  CHECK(values_of(parent.block_view(nd::Intent::read, 1)) == Ints{-3, 4, 5});
  CHECK(values_of(rest.access_unheld(nd::on_host, nd::Intent::read, 2)) == Ints{7, 8});
  const nd::FieldTotals now = nd::field_totals();
  CHECK(now.fields == before.fields + 1 && now.peak_fields >= now.fields);
  CHECK(now.host_bytes == before.host_bytes && now.peak_host_bytes >= now.host_bytes);
  CHECK(now.device_bytes >= before.device_bytes + 48 && now.peak_device_bytes >= now.device_bytes);
  CHECK(now.transfers_to_device == before.transfers_to_device + 1);
  CHECK(now.transfers_to_host == before.transfers_to_host + 1);
  CHECK(now.bytes_to_device == before.bytes_to_device + 12);
  CHECK(now.bytes_to_host == before.bytes_to_host + 12 && pool.statistics().used_bytes >= 48);

  // These writes go through an old view, so only `force` takes them to the mirror.
  const nd::Stream stream{device};
  const nd::View old = parent.access_unheld(nd::on_host, nd::Intent::read_write);
  parent.read(nd::on_device).release();
  nd::copy(old.slice(nd::all, 2), Ints{20, 50, 80, 110});
  parent.force(nd::on_device, 0);
  parent.force(nd::on_device, stream, nd::range(3, 4));
  nd::Field clone = parent.clone(nd::on_device);
  CHECK(values_of(clone.read(nd::on_host).view().slice(nd::all, 2)) == Ints{20, 5, 8, 110});
  nd::fill(parent.write(nd::on_device), 99);
  parent.discard(nd::on_device, nd::range(0, 2));
  CHECK(values_of(parent.read(nd::on_host, 1).view()) == Ints{-3, 4, 50});
  parent.close_discarding();
  CHECK(array[11] == 110);
  CHECK_THROWS(invalid_argument, first.read(nd::on_host));
  clone.fill(6);
  clone.resize({1, 2});
  CHECK(values_of(clone.read(nd::on_device).view()) == Ints{6, 6});
  // A mapping needs a runtime, so this call only has to compile and link.
  if (clone.extents().size() == 0) (void)clone.mapped_view(nd::all);
}

static void compaction(nd::Device device) {
  Ints array = counting(12), flags{1, 1, 1, 1, 0, 1, 0, 1, 0, 1, 1, 1};
  const nd::Field mask = nd::Field::wrap(device, nd::view(flags.data(), {4, 3}));
  nd::Field full = nd::Field::wrap(device, nd::view(array.data(), {4, 3}));
  const nd::Compaction chosen{
      mask, {.columns_per_block = 2, .columns = 11, .blocks = nd::range(1, 4), .column_axis = 1}};
  CHECK(chosen.count() == 5 && chosen.columns_per_block() == 2 && chosen.blocks() == 3);
  nd::Field dense = chosen.make_dense(full);
  chosen.gather({nd::FieldPair{.dst = dense, .src = full}}, nd::on_host);
  CHECK(values_of(dense.read(nd::on_host).view()) == Ints{3, 5, 7, 9, 10, 10});
  const nd::Stream stream{device};
  nd::copy(dense.write(nd::on_host).view().reshape({6}), counting(6, 20));
  chosen.scatter_async({{full, dense}}, nd::on_device, stream);
  dense.fill(-1);
  chosen.gather_async({{dense, full}}, nd::on_device, stream);
  CHECK(values_of(dense.read(nd::on_host).view()) == Ints{20, 21, 22, 23, 24, 24});
  nd::fill(dense.write(nd::on_host, 1), -2);
  chosen.scatter({{full, dense}}, nd::on_host);
  full.close();
  CHECK(array == Ints{0, 1, 2, 20, 4, 21, 6, -2, 8, -2, 24, 11});
}

int main(int argc, char** argv) {
  CHECK(argc > 1 && nd::current_device().is_host());
  CHECK(nd::device_for_rank(3).backend() == nd::best_device().backend());
  for (int i = 1; i < argc; ++i) {
    for (const auto part :
         {calls_for_bindings, conversions, indexed_plans, pools, members_and_blocks, compaction}) {
      part(nd::Device{argv[i]});
    }
  }
}
