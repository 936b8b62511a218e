// Random decompositions against a serial reference. Every rank draws the whole decomposition from
// shared dice, and its own layouts, memories and options from dice of its own.
#pragma once

#include <map>
#include <optional>

#include "arrays.hpp"

struct Block {
  Index origin;
  Index extents;
};

/// Cuts an array again and again, so that the blocks are uneven, form no grid, and may be empty.
inline std::vector<Block> random_tiling(Dice& dice, const Index& extents, int64_t count) {
  std::vector<Block> blocks{{Index(extents.size()), extents}};
  while (std::ssize(blocks) < count && !extents.empty()) {
    Block& whole = blocks[dice.roll(0, std::ssize(blocks) - 1)];
    const int64_t axis = dice.roll(0, std::ssize(extents) - 1);
    const int64_t length = whole.extents[axis];
    Block rest = whole;
    whole.extents[axis] = length < 2 || dice.one_in(8) ? 0 : dice.roll(1, length - 1);
    rest.origin[axis] += whole.extents[axis];
    rest.extents[axis] -= whole.extents[axis];
    blocks.insert(blocks.begin() + dice.roll(0, std::ssize(blocks)), rest);
  }
  return blocks;
}

class Trial {
 public:
  Trial(MPI_Comm comm, nd::Device device, uint64_t seed)
      : comm_(comm), device_(device), shared_(seed), own_(seed * 64 + rank_ + 1) {}

  void redistribution() {
    const Index extents = random_extents(shared_.roll(0, 4));
    std::vector<Block> wishes = random_tiling(shared_, extents, shared_.roll(1, 2 * ranks_));
    // Wishes may overlap, and need not cover the array.
    if (shared_.one_in(2)) wishes.back() = random_tiling(shared_, extents, 3)[0];
    Holdings wanted = deal(wishes, shared_.one_in(6) ? 1 : ranks_);
    Holdings held = deal(random_tiling(shared_, extents, shared_.roll(ranks_, 2 * ranks_)), ranks_);

    std::vector<mpi::Part> dst;
    std::vector<mpi::ConstPart> src;
    for (auto& [origin, array] : wanted) dst.push_back({origin, array.view()});
    for (auto& [origin, array] : held) src.push_back({origin, array.view()});
    mpi::Exchange exchange = mpi::plan_redistribution(comm_, extents, dst, src, random_options());
    for (const auto& part : wanted) CHECK(part.second.equals_image());

    for (const int64_t sign : {1, -1}) {
      for (Holdings* parts : {&held, &wanted}) {
        for (auto& part : *parts) {
          part.second.set_all(
              [&](const Index& index) { return sign * number_of(index + part.first, extents); });
          if (parts == &held) part.second.upload();
        }
      }
      run(exchange);
      for (const auto& part : held) CHECK(part.second.equals_image());
      for (const auto& part : wanted) CHECK(part.second.equals_image());
    }
  }

  void halo(bool accumulate) {
    Grid grid = random_grid();
    std::vector<Array> fields;
    std::vector<nd::View> views;
    for (int64_t count = shared_.roll(1, 3); count > 0; --count) {
      Index extents = grid.padded(rank_);
      if (shared_.one_in(4)) extents.push_back(shared_.roll(0, 3));
      views.push_back(
          fields.emplace_back(own_, random_device(), shared_.pick(kinds()), extents).view());
    }
    mpi::Exchange exchange = mpi::plan_halo(comm_,
                                            {grid.extents, grid.blocks[rank_].origin, grid.before,
                                             grid.after, grid.periodic, grid.corners, accumulate},
                                            views, random_options());
    for (int64_t pass = 0; pass < 2; ++pass) {
      for (int64_t i = 0; i < std::ssize(fields); ++i) {
        prepare(fields[i], grid, 1000 * (2 * i + pass), accumulate);
      }
      run(exchange);
      for (const Array& field : fields) CHECK(field.equals_image());
    }
  }

 private:
  using Holdings = std::vector<std::pair<Index, Array>>;

  struct Grid {
    Index extents;
    Index before;
    Index after;
    Index periodic;
    bool corners;
    std::vector<Block> blocks;

    [[nodiscard]] Index padded(int rank) const { return blocks[rank].extents + before + after; }

    /// The global index of an element of a rank's field, if it is in the interior or, as chosen, in
    /// the part of the halo that is exchanged.
    [[nodiscard]] std::optional<Index> global(int rank, Index index, bool in_halo) const {
      const Block& block = blocks[rank];
      int outside = 0;
      for (size_t k = 0; k < extents.size(); ++k) {
        index[k] -= before[k];
        if (index[k] < 0 || index[k] >= block.extents[k]) ++outside;
        index[k] += block.origin[k];
        while (periodic[k] != 0 && index[k] < 0) index[k] += extents[k];
        while (periodic[k] != 0 && index[k] >= extents[k]) index[k] -= extents[k];
        if (block.extents[k] == 0 || index[k] < 0 || index[k] >= extents[k]) return std::nullopt;
      }
      if ((outside > 0) != in_halo || (outside > 1 && !corners)) return std::nullopt;
      return index;
    }
  };

  /// Gives the field distinct values, and its image those that the exchange should leave.
  void prepare(Array& field, const Grid& grid, int64_t offset, bool accumulate) const {
    const auto extents_on = [&](int rank) {
      Index extents = field.extents();
      std::ranges::copy(grid.padded(rank), extents.begin());
      return extents;
    };
    const auto value = [&](int rank, const Index& index) {
      return offset + number_of(index, extents_on(rank)) * ranks_ + rank;
    };
    field.set_all([&](const Index& index) { return value(rank_, index); });
    field.upload();

    std::map<Index, int64_t> sources;
    for (int rank = 0; rank < ranks_; ++rank) {
      for_each_index(extents_on(rank), [&](const Index& index) {
        if (const auto at = grid.global(rank, index, accumulate))
          sources[*at] += value(rank, index);
      });
    }
    for_each_index(field.extents(), [&](const Index& index) {
      const auto at = grid.global(rank_, index, !accumulate);
      if (at) field.set(index, accumulate ? value(rank_, index) + sources[*at] : sources.at(*at));
    });
  }

  Index random_extents(int64_t axes) {
    constexpr int64_t longest[] = {0, 300, 30, 8, 4};
    Index extents(axes);
    for (int64_t& extent : extents) extent = shared_.roll(1, longest[axes]);
    return extents;
  }

  /// A halo may be wider than a neighbour, or than the grid.
  Grid random_grid() {
    const int64_t axes = shared_.roll(1, 4);
    Grid grid{random_extents(axes), {}, {}, {}, shared_.one_in(2), {}};
    for (int64_t k = 0; k < axes; ++k) {
      grid.before.push_back(shared_.roll(0, 5 - axes));
      grid.after.push_back(shared_.roll(0, 5 - axes));
      grid.periodic.push_back(shared_.roll(0, 2));
    }
    grid.blocks = random_tiling(shared_, grid.extents, ranks_);
    return grid;
  }

  /// Hands the blocks to some consecutive ranks, and keeps those of this one.
  Holdings deal(const std::vector<Block>& blocks, int takers) {
    Holdings ours;
    const int64_t first = shared_.roll(0, ranks_ - 1);
    for (int64_t i = 0; i < std::ssize(blocks); ++i) {
      if ((first + i % takers) % ranks_ != rank_) continue;
      ours.emplace_back(blocks[i].origin,
                        Array{own_, random_device(), own_.pick(kinds()), blocks[i].extents});
    }
    return ours;
  }

  /// OpenCL compiles kernels for each pair of types, in each process.
  [[nodiscard]] std::vector<nd::Kind> kinds() const {
    if (device_.name().starts_with("opencl")) return {nd::Kind::f64};
    return {nd::Kind::i32, nd::Kind::f32, nd::Kind::f64};
  }

  nd::Device random_device() { return own_.one_in(5) ? nd::Device{} : device_; }

  /// Any MPI can read the emulator's memory, and must never be given OpenCL's.
  mpi::Options random_options() {
    const bool claims = !device_.name().starts_with("cuda") && own_.one_in(2);
    return {.gpu_aware = claims ? mpi::GpuAware::yes : mpi::GpuAware::automatic,
            .own_through_mpi = own_.one_in(4),
            .messages_only = own_.one_in(4)};
  }

  void run(mpi::Exchange& exchange) {
    if (own_.one_in(2)) return exchange.run();
    const nd::Stream stream{random_device()};
    exchange.start(stream);
    exchange.finish(stream);
  }

  MPI_Comm comm_;
  int rank_ = rank_in(comm_);
  int ranks_ = size_of(comm_);
  nd::Device device_;
  Dice shared_;
  Dice own_;
};

/// On 1 rank, then on 2, and so on up to all.
inline void test_random_decompositions(nd::Device device, uint64_t seed, int rounds) {
  const int rank = rank_in(MPI_COMM_WORLD);
  for (int ranks = 1; ranks <= size_of(MPI_COMM_WORLD); ++ranks) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &comm);
    for (int round = 0; round < rounds && rank < ranks; ++round) {
      const std::string which = " " + std::to_string(round) + " on rank " + std::to_string(rank) +
                                " of " + std::to_string(ranks);
      Trial trial{comm, device, (seed * 64 + ranks) * 1'000'003 + round};
      current_case = "redistribution" + which;
      trial.redistribution();
      current_case = "halo exchange" + which;
      trial.halo(false);
      current_case = "accumulation" + which;
      trial.halo(true);
    }
    if (rank < ranks) MPI_Comm_free(&comm);
    sleep_until_all_arrive(MPI_COMM_WORLD);
    if (rank != 0) continue;
    std::printf("%d rank(s) on %s: %d each of redistribution, halo exchange and accumulation\n",
                ranks, device.name().c_str(), rounds);
  }
}
