// One rank's cube of doubles in a periodic grid, with a halo.
#pragma once

#include <array>
#include <cstdint>
#include <ndcopy/mpi/decomposition.hpp>
#include <vector>

struct Cube {
  int n;
  int width;
  std::array<int, 3> ranks{1, 1, 1};
  std::array<int, 3> place{};

  [[nodiscard]] int side() const { return n + 2 * width; }

  [[nodiscard]] ndcopy::mpi::Halo halo() const {
    return {.extents = {n * ranks[0], n * ranks[1], n * ranks[2]},
            .origin = {n * place[0], n * place[1], n * place[2]},
            .before = {width, width, width},
            .after = {width, width, width},
            .periodic = {true, true, true}};
  }

  /// The first index along its axis of the face that is sent, and of the one that is received.
  [[nodiscard]] int inner(bool above) const { return above ? n : width; }
  [[nodiscard]] int outer(bool above) const { return above ? n + width : 0; }

  /// Each element's number in the grid; or -1 in edges, corners and, unless filled, faces.
  [[nodiscard]] std::vector<double> values(bool filled) const {
    std::vector<double> result;
    result.reserve(int64_t{side()} * side() * side());
    const auto is_out = [&](int i) { return i < width || i >= n + width ? 1 : 0; };
    const auto global = [&](int axis, int i) {
      return (n * (place[axis] + ranks[axis]) + i - width) % (n * ranks[axis]);
    };
    for (int z = 0; z < side(); ++z) {
      for (int y = 0; y < side(); ++y) {
        const double row = (1.0 * global(0, z) * n * ranks[1] + global(1, y)) * n * ranks[2];
        for (int x = 0; x < side(); ++x) {
          const bool is_set = is_out(z) + is_out(y) + is_out(x) <= (filled ? 1 : 0);
          result.push_back(is_set ? row + global(2, x) : -1);
        }
      }
    }
    return result;
  }
};
