// Pencil transposes and halo exchanges in host memory, against MPI's derived datatypes.
// Usage: mpi_host_bench [SIDE], on several ranks. SIDE is 512 unless given.
#include <complex>
#include <ndcopy/buffer.hpp>
#include <ndcopy/mpi/exchange.hpp>
#include <span>

#include "contest.hpp"
#include "cube.hpp"

namespace {

namespace nd = ndcopy;
using Complex = std::complex<double>;
using Triple = std::array<int, 3>;

/// The side of a square of complex numbers that stays in the first-level cache.
constexpr int tile = 16;

/// A periodic grid of all ranks.
template <size_t Axes>
MPI_Comm make_grid(std::array<int, Axes>& ranks, std::array<int, Axes>& place) {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  ranks.fill(0);
  MPI_Dims_create(size, Axes, ranks.data());
  Triple periodic{1, 1, 1};
  MPI_Comm grid = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, Axes, ranks.data(), periodic.data(), 0, &grid);
  MPI_Cart_get(grid, Axes, ranks.data(), periodic.data(), place.data());
  return grid;
}

/// One rank's box of the array, dense with `order[0]` as its fastest axis. That axis is whole.
struct Pencil {
  Pencil(Triple first, Triple shape, Triple axes)
      : origin(first),
        extents(shape),
        order(axes),
        memory({}, 1L * shape[0] * shape[1] * shape[2]) {
    strides[order[0]] = 1;
    strides[order[1]] = extents[order[0]];
    strides[order[2]] = strides[order[1]] * extents[order[1]];
  }

  /// Calls `visit` with each element, and the value that it should have.
  template <class Visit>
  void for_each(const Visit& visit) {
    Complex* element = memory.data();
    Triple at{};
    const auto [a, b, c] = order;
    for (at[c] = origin[c]; at[c] < origin[c] + extents[c]; ++at[c]) {
      for (at[b] = origin[b]; at[b] < origin[b] + extents[b]; ++at[b]) {
        for (at[a] = 0; at[a] < extents[a]; ++at[a])
          visit(*element++, Complex(at[0] * 65536.0 + at[1], at[2]));
      }
    }
  }

  Triple origin;
  Triple extents;
  Triple order;
  std::array<int64_t, 3> strides{};
  nd::Buffer<Complex> memory;
};

/// `count` steps of `step` indices along an axis.
struct Loop {
  int axis;
  int count;
  int step = 1;
};

/// The elements that the loops reach, the first innermost.
MPI_Datatype datatype_of(const Pencil& pencil, const std::vector<Loop>& loops) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_dup(MPI_C_DOUBLE_COMPLEX, &type);
  for (const auto& [axis, count, step] : loops) {
    MPI_Datatype inner = type;
    const MPI_Aint bytes = pencil.strides[axis] * step * MPI_Aint{sizeof(Complex)};
    if (bytes == sizeof(Complex) && axis == loops[0].axis) {
      MPI_Type_contiguous(count, inner, &type);
    } else {
      MPI_Type_create_hvector(count, 1, bytes, inner, &type);
    }
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&type);
  return type;
}

/// `line` has the ranks that exchange, and `share` is each one's extent along the fastest axes.
std::function<void()> alltoallw(Pencil& dst, Pencil& src, MPI_Comm line, int share,
                                const std::vector<Loop>& loops) {
  int ranks = 0;
  MPI_Comm_size(line, &ranks);
  std::vector<int> offsets(ranks);
  for (int i = 0; i < ranks; ++i) offsets[i] = i * share * int{sizeof(Complex)};
  return [&dst, &src, line, offsets, ones = std::vector(ranks, 1),
          sent = std::vector(ranks, datatype_of(src, loops)),
          received = std::vector(ranks, datatype_of(dst, loops))] {
    MPI_Alltoallw(src.memory.data(), ones.data(), offsets.data(), sent.data(), dst.memory.data(),
                  ones.data(), offsets.data(), received.data(), line);
  };
}

void time_transpose(const std::string& title, int n, Pencil& dst, Pencil& src, MPI_Comm line) {
  src.for_each([](Complex& element, Complex value) { element = value; });
  nd::mpi::Exchange exchange = nd::mpi::plan_redistribution(
      MPI_COMM_WORLD, {n, n, n}, {{dst.origin, dst.memory.view(dst.extents, dst.strides)}},
      {{src.origin, src.memory.view(src.extents, src.strides)}}, {.threads = 1});

  const int from = src.order[0];
  const int to = dst.order[0];
  const int share = src.extents[to];
  const auto count = [&](int axis) { return std::min(src.extents[axis], dst.extents[axis]); };
  const auto in = [&](Triple order) -> std::vector<Loop> {
    return {{order[0], count(order[0])}, {order[1], count(order[1])}, {order[2], count(order[2])}};
  };
  const auto tiled = [&](int first, int second) -> std::vector<Loop> {
    return {{first, tile},
            {second, tile},
            {first, share / tile, tile},
            {second, share / tile, tile},
            {3 - from - to, count(3 - from - to)}};
  };
  const auto peer = [&](const char* how, const std::vector<Loop>& loops) {
    return Way{std::string{"MPI_Alltoallw, "} + how, alltoallw(dst, src, line, share, loops)};
  };
  hold({title,
        5,
        [&] { dst.for_each([](Complex& element, Complex /*value*/) { element = -1; }); },
        [&] {
          bool right = true;
          dst.for_each([&](const Complex& element, Complex value) { right &= element == value; });
          return right;
        },
        {{"ndcopy", [&] { exchange.run(); }},
         peer("the receiver reorders", in(src.order)),
         peer("the sender reorders", in(dst.order)),
         peer("the receiver reorders in tiles", tiled(from, to)),
         peer("the sender reorders in tiles", tiled(to, from))}});
}

/// The two transposes of a 3-D Fourier transform, of an array with axes z, y and x.
void time_transposes(int n) {
  std::array<int, 2> ranks{};
  std::array<int, 2> place{};
  MPI_Comm grid = make_grid(ranks, place);
  if (n <= 0 || n % (tile * ranks[0]) != 0 || n % (tile * ranks[1]) != 0) {
    throw std::invalid_argument{
        "the side must be a multiple of 16 times the ranks along each axis"};
  }
  const int a = n / ranks[0];
  const int b = n / ranks[1];
  Pencil x{{b * place[1], a * place[0], 0}, {b, a, n}, {2, 1, 0}};
  Pencil y{{b * place[1], 0, a * place[0]}, {b, n, a}, {1, 2, 0}};
  Pencil z{{0, b * place[1], a * place[0]}, {n, b, a}, {0, 1, 2}};
  const auto time = [&](const char* what, Pencil& dst, Pencil& src, int axis) {
    const int keeps[] = {axis == 0, axis == 1};
    MPI_Comm line = MPI_COMM_NULL;
    MPI_Cart_sub(grid, keeps, &line);
    time_transpose(
        std::to_string(n) + "^3 c128, `" + what + "` among " + std::to_string(ranks[axis]), n, dst,
        src, line);
  };
  time("[z][y][x] to [z][x][y]", y, x, 0);
  time("[z][x][y] to [x][y][z]", z, y, 1);
}

MPI_Datatype face_of(const Cube& cube, int axis, int first) {
  const Triple whole{cube.side(), cube.side(), cube.side()};
  Triple extents{cube.n, cube.n, cube.n};
  Triple origin{cube.width, cube.width, cube.width};
  extents[axis] = cube.width;
  origin[axis] = first;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(3, whole.data(), extents.data(), origin.data(), MPI_ORDER_C, MPI_DOUBLE,
                           &type);
  MPI_Type_commit(&type);
  return type;
}

void time_halo(int n, int width) {
  Cube cube{n, width};
  MPI_Comm grid = make_grid(cube.ranks, cube.place);
  const std::vector<double> unfilled = cube.values(false);
  const std::vector<double> filled = cube.values(true);
  nd::Buffer<double> u{{}, filled.size()};
  nd::mpi::Exchange exchange = nd::mpi::plan_halo(
      grid, cube.halo(), {u.view({cube.side(), cube.side(), cube.side()})}, {.threads = 1});

  std::array<MPI_Request, 12> requests{};
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    const bool up = face % 2 == 1;
    int from = 0;
    int to = 0;
    MPI_Cart_shift(grid, axis, up ? 1 : -1, &from, &to);
    MPI_Recv_init(u.data(), 1, face_of(cube, axis, cube.outer(!up)), from, face, grid,
                  &requests[face]);
    MPI_Send_init(u.data(), 1, face_of(cube, axis, cube.inner(up)), to, face, grid,
                  &requests[6 + face]);
  }
  hold({std::to_string(n) + "^3 f64 a rank, faces of width " + std::to_string(width),
        51,
        [&] { std::ranges::copy(unfilled, u.data()); },
        [&] { return std::ranges::equal(filled, std::span{u.data(), u.size()}); },
        {{"ndcopy", [&] { exchange.run(); }}, {"subarrays, persistent requests", [&] {
                                                 MPI_Startall(requests.size(), requests.data());
                                                 MPI_Waitall(requests.size(), requests.data(),
                                                             MPI_STATUSES_IGNORE);
                                               }}}});
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

void time_all(int n) {
  time_transposes(n);
  for (const int side : {n / 2, n / 4, n / 8}) {
    for (const int width : {1, 3}) time_halo(side, std::min(width, side));
  }
}

}  // namespace

int main(int argc, char** argv) { return run_with_mpi(argc, argv, 512, time_all); }
