#include "workload/traffic.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace workload {
namespace {

constexpr int64_t sector = 32;

struct Sectors {
  int64_t touched = 0;
  int64_t partial = 0;
};

/// Works outward from the dense run. For each place in a sector at which a block can start, it
/// knows the block's sectors; two neighbouring blocks may share one, which is then partial.
Sectors count_sectors(const Workload& w, const Operand& side) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t k = 0; k < w.shape.size(); ++k) {
    if (w.shape[k] > 1 && side.strides[k] != 0)
      axes.emplace_back(std::abs(side.strides[k]), w.shape[k]);
  }
  std::ranges::sort(axes);
  int64_t span = side.dtype.size();
  auto axis = axes.begin();
  for (; axis != axes.end() && axis->first == span; ++axis) span *= axis->second;

  std::array<Sectors, sector> block{};
  for (int64_t start = 0; start < sector; ++start) {
    const int64_t touched = (start + span + sector - 1) / sector;
    const int64_t whole = std::max<int64_t>((start + span) / sector - (start != 0 ? 1 : 0), 0);
    block[start] = {touched, touched - whole};
  }
  for (; axis != axes.end(); ++axis) {
    const auto [stride, extent] = *axis;
    std::array<Sectors, sector> outer{};
    for (int64_t start = 0; start < sector; ++start) {
      for (int64_t i = 0; i < std::min(extent, sector); ++i) {
        // Indices a multiple of 32 apart start at the same place.
        const int64_t place = (start + i * stride) % sector;
        const int64_t blocks = (extent - i + sector - 1) / sector;
        const int64_t followed = (extent - 1 - i + sector - 1) / sector;
        const int64_t shared =
            (place + span - 1) / sector == (place + stride) / sector ? followed : 0;
        outer[start].touched += blocks * block[place].touched - shared;
        outer[start].partial += blocks * block[place].partial - shared;
      }
    }
    block = outer;
    span += (extent - 1) * stride;
  }
  return block[w.begin(side) % sector];
}

}  // namespace

int64_t payload_bytes(const Workload& w) {
  if (w.count() == 0) return 0;
  int64_t distinct = 1;
  for (size_t k = 0; k < w.shape.size(); ++k) distinct *= w.src.strides[k] != 0 ? w.shape[k] : 1;
  const bool from_device = w.src.memory == nd::Memory::device;
  if (from_device == (w.dst.memory == nd::Memory::device)) {
    return (distinct * w.src.dtype.size() +
            w.count() * w.dst.dtype.size() * (w.beta != 0.0 ? 2 : 1)) /
           2;
  }
  return (from_device ? w.count() : distinct) * std::min(w.src.dtype.size(), w.dst.dtype.size());
}

int64_t sector_bytes(const Workload& w) {
  if (w.count() == 0) return 0;
  const Sectors written = count_sectors(w, w.dst);
  const int64_t read = w.beta != 0.0 ? written.touched : written.partial;
  return (count_sectors(w, w.src).touched + written.touched + read) * sector / 2;
}

}  // namespace workload
