// A program for what is new in the C++ and C interfaces to MPI of release 0.2.0. It must keep
// working, so never change it. Usage, on two ranks of one node: mpi_program DEVICE
#include <ndcopy/mpi/device_choice.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <ndcopy/mpi/device_choice.hpp>
#include <ndcopy/mpi/exchange.hpp>
#include <ndcopy/ndcopy.hpp>

namespace nd = ndcopy;

#define CHECK(...) ((__VA_ARGS__) ? void() : fail(__LINE__))

[[noreturn]] static void fail(int line) {
  std::fprintf(stderr, "The check in line %d failed.\n", line);
  std::abort();
}

static void choose_devices(const char* backend, int rank) {
  CHECK(nd::mpi::rank_in_node(MPI_COMM_WORLD) == rank && nd::mpi::rank_in_node(MPI_COMM_SELF) == 0);
  const nd::Device device = nd::mpi::device_for_rank(MPI_COMM_WORLD, backend);
  CHECK(device == nd::device_for_rank(rank, backend) && device.backend() == backend);
  CHECK(nd::mpi::device_for_rank(MPI_COMM_WORLD) == nd::device_for_rank(rank));
  const ndcopy_device* from_c = nullptr;
  CHECK(ndcopy_mpi_device_for_rank(&from_c, MPI_COMM_WORLD, backend) == NDCOPY_OK);
  CHECK(device.name() == ndcopy_device_name(from_c));
}

static void refuse_on_one_rank(int rank) {
  int held[2] = {1, 2};
  try {
    if (rank == 1) {
      const nd::Error failure{nd::ErrorCode::out_of_bounds, "the caller's own failure"};
      nd::mpi::refuse_together(MPI_COMM_WORLD, std::make_exception_ptr(failure));
    }
    const nd::mpi::ConstPart part{{0}, nd::view(held)};
    (void)nd::mpi::plan_redistribution(MPI_COMM_WORLD, {2}, {}, {part});
    CHECK(false);
  } catch (const nd::Error& error) {
    CHECK(error.code() == nd::ErrorCode::out_of_bounds);
  }
}

int main(int argc, char** argv) {
  int level = 0;
  int rank = 0;
  CHECK(!nd::mpi::is_running());
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  CHECK(argc > 1 && nd::mpi::is_running());
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  choose_devices(argv[1], rank);
  refuse_on_one_rank(rank);
  MPI_Finalize();
  CHECK(!nd::mpi::is_running());
}
