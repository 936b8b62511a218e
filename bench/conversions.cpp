// Times every legal pair of number types within one device, as a fraction of a dense copy of as
// many bytes read plus written. The host uses one thread. The tests check the values; this does
// not.
//
// Usage: conversion_bench [DEVICE [MIB]], where the wider side has MIB mebibytes (default: 128).
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ndcopy/ndcopy.hpp>
#include <string>
#include <vector>

#include "timing.hpp"
#include "workload/traffic.hpp"

namespace {

namespace nd = ndcopy;
using std::int64_t;
using workload::Workload;

constexpr int64_t columns = 4096;
constexpr size_t printed_worst_rows = 2;

struct Variant {
  const char* name;
  bool transposes;
  bool combines;
};

/// Returns the copies of one variant between all pairs of types that allow it.
std::vector<Workload> copies_of(const Variant& variant, nd::Memory memory, int64_t bytes) {
  std::vector<Workload> copies;
  for (const nd::DType dst : nd::all_number_kinds()) {
    for (const nd::DType src : nd::all_number_kinds()) {
      if (src.is_complex() && !dst.is_complex()) continue;
      if (variant.combines ? dst == nd::Kind::boolean : dst == src) continue;
      const int64_t rows = bytes / std::max(dst.size(), src.size()) / columns;
      Workload& w = copies.emplace_back();
      w.name = fmt::format("{} to {}", src.name(), dst.name());
      w.shape = {rows, columns};
      w.dst = {.dtype = dst, .strides = {columns * dst.size(), dst.size()}, .memory = memory};
      w.src = {.dtype = src, .strides = {columns * src.size(), src.size()}, .memory = memory};
      if (variant.transposes) w.src.strides = {src.size(), rows * src.size()};
      if (variant.combines) w.alpha = 3, w.beta = -1;
    }
  }
  return copies;
}

/// Gives every element of a dense array a small whole number, which all types hold.
void set_small_numbers(std::byte* data, nd::DType dtype, int64_t rows) {
  std::vector<std::uint8_t> row(columns);
  for (size_t i = 0; i < row.size(); ++i) row[i] = static_cast<std::uint8_t>(i * i % 101);
  nd::copy(nd::View{data, dtype, {rows, columns}}, nd::view(row).broadcast({rows, columns}));
}

void print_summary(const char* name, std::vector<std::pair<double, std::string>> fractions) {
  std::ranges::sort(fractions);
  double logs = 0;
  for (const auto& row : fractions) logs += std::log(row.first);
  fmt::print("| {} | {} | {:.2f} | ", name, fractions.size(),
             std::exp(logs / static_cast<double>(fractions.size())));
  for (size_t i = 0; i < printed_worst_rows; ++i)
    fmt::print("{}{:.2f}, {}", i == 0 ? "" : "; ", fractions[i].first, fractions[i].second);
  fmt::print(" |\n");
}

}  // namespace

int main(int argc, char** argv) try {
  const nd::Device device = argc > 1 ? nd::Device{argv[1]} : nd::best_device();
  const int64_t bytes = int64_t{argc > 2 ? std::stoi(argv[2]) : 128} << 20;
  const nd::Memory memory = device.is_host() ? nd::Memory::pageable : nd::Memory::device;
  nd::Buffer<std::byte> dst{device, static_cast<size_t>(bytes), memory};
  nd::Buffer<std::byte> src{device, static_cast<size_t>(bytes), memory};
  cli::Ceiling ceiling{device, 1, nullptr};
  fmt::print("| copies on {} | pairs | geometric mean | slowest pairs |\n|---|---|---|---|\n",
             device.name());
  for (const Variant& variant : {Variant{"dense", false, false}, Variant{"transposed", true, false},
                                 Variant{"dense, with `alpha` and `beta`", false, true}}) {
    std::vector<std::pair<double, std::string>> fractions;
    std::map<int64_t, double> dense_seconds;  // Many pairs have the same payload.
    for (const Workload& w : copies_of(variant, memory, bytes)) {
      set_small_numbers(src.data(), w.src.dtype, w.shape[0]);
      if (variant.combines) set_small_numbers(dst.data(), w.dst.dtype, w.shape[0]);
      const double seconds = cli::median_seconds([&] {
        nd::copy(w.view(w.dst, dst.data()), w.view(w.src, src.data()), w.options({.threads = 1}));
      });
      const auto [dense, is_new] = dense_seconds.try_emplace(payload_bytes(w));
      if (is_new) dense->second = ceiling.seconds(memory, memory, dense->first);
      fractions.emplace_back(dense->second / seconds, w.name);
    }
    print_summary(variant.name, std::move(fractions));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "conversion_bench: {}\n", error.what());
  return 1;
}
