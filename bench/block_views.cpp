// Usage: block_view_bench [DEVICE [THREADS]]
//
// Times the views of blocks that an OpenMP loop takes. It first fetches a field of 180 MB from the
// device, whole and by a view of each of its 5,120 blocks, in alternating runs. It then takes fifty
// views of each block of fresh fields, from C++ and from C. The defaults are the best device and 16
// threads. Give no more threads than the host has cores, or a thread's time includes its waits.
#include <fmt/format.h>
#include <ndcopy/field.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <ndcopy/ndcopy.hpp>
#include <string>
#include <vector>

namespace nd = ndcopy;

namespace {

constexpr int block_count = 5120;
constexpr int fresh_fields = 50;
constexpr int runs = 15;

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_of(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void for_each_block(int threads, const auto& work) {
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int block = 0; block < block_count; ++block) work(block);
}

void time_fetches(nd::Device device, int threads, bool pinned) {
  nd::Field field{
      device, nd::Kind::f64, {32, 137, block_count}, nd::column_major, {.pinned = pinned}};
  nd::clear(field.write(nd::on_host));
  const auto time_fetch = [&](const auto& fetch) {
    nd::clear(field.write(nd::on_device));
    // The threads are then awake for both ways, as between the loops of a model.
    for_each_block(threads, [](int /*block*/) {});
    return seconds_of(fetch);
  };
  std::vector<double> whole(runs);
  std::vector<double> by_block(runs);
  for (int run = 0; run < runs; ++run) {
    whole[run] = time_fetch([&] { field.read_write(nd::on_host).release(); });
    by_block[run] = time_fetch([&] {
      for_each_block(threads, [&](int block) {
        std::ignore = field.block_view(nd::Intent::read_write, block);
      });
    });
  }
  fmt::print("| {} | {:.2f} | {:.2f} | {:.2f} | {} in {} fetches |\n",
             pinned ? "pinned" : "pageable", median_of(whole) * 1e3, median_of(by_block) * 1e3,
             median_of(by_block) / median_of(whole), field.statistics().to_host.count, 2 * runs);
}

double processor_seconds_of_thread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

/// Prints the time that a thread spends on one call of `view(field, block)`.
void time_views(const char* language, int threads, const auto& view) {
  std::vector<double> by_the_clock(runs);
  std::vector<double> on_processors(runs);
  for (int run = 0; run < runs; ++run) {
    double busy = 0;
    by_the_clock[run] = threads * seconds_of([&] {
#pragma omp parallel num_threads(threads) reduction(+ : busy)
                          {
                            const double start = processor_seconds_of_thread();
#pragma omp for schedule(static) nowait
                            for (int block = 0; block < block_count; ++block) {
                              for (int field = 0; field < fresh_fields; ++field) view(field, block);
                            }
                            busy += processor_seconds_of_thread() - start;
                          }
                        });
    on_processors[run] = busy;
  }
  constexpr double scale = 1e9 / (block_count * fresh_fields);
  fmt::print("| {} | {:.1f} | {:.1f} |\n", language, median_of(by_the_clock) * scale,
             median_of(on_processors) * scale);
}

void require(ndcopy_status status) {
  if (status != NDCOPY_OK) throw std::runtime_error{ndcopy_error_message()};
}

void time_fresh_views(nd::Device device, int threads) {
  const ndcopy_device* handle = nullptr;
  require(ndcopy_device_open(&handle, device.name().c_str()));
  const nd::Indices extents{2, 2, block_count};
  std::vector<nd::Field> fields;
  std::vector<ndcopy_field*> handles(fresh_fields);
  for (ndcopy_field*& made : handles) {
    fields.emplace_back(device, nd::Kind::f64, extents, nd::column_major);
    require(ndcopy_field_create(&made, handle, NDCOPY_F64, 3, extents.begin(), NDCOPY_COLUMN_MAJOR,
                                nullptr));
  }
  time_views("C++", threads, [&](int field, int block) {
    std::ignore = fields[field].block_view(nd::Intent::read_write, block);
  });
  time_views("C", threads, [&](int field, int block) {
    ndcopy_view view;
    require(ndcopy_field_block_view(&view, handles[field], NDCOPY_READ_WRITE, block));
  });
  for (ndcopy_field* const made : handles) ndcopy_field_destroy(made);
}

}  // namespace

int main(int argc, char** argv) try {
  const nd::Device device = argc > 1 ? nd::Device{argv[1]} : nd::best_device();
  const int threads = argc > 2 ? std::stoi(argv[2]) : 16;
  if (threads < 1) throw std::invalid_argument{"give 1 or more threads"};
  fmt::print(
      "| host memory | whole fetch, ms | by views, ms | ratio | transfers "
      "|\n|---|---|---|---|---|\n");
  for (const bool pinned : {true, false}) time_fetches(device, threads, pinned);
  fmt::print("\n| view of a fresh block | ns | ns on a processor |\n|---|---|---|\n");
  time_fresh_views(device, threads);
} catch (const std::exception& error) {
  fmt::print(stderr, "block_view_bench: {}\n", error.what());
  return 1;
}
