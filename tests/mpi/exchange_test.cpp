// Usage: mpi_tests contract|random|huge DEVICE, on several ranks.
#include <cstdlib>

#include "contract_tests.hpp"
#include "random_tests.hpp"
#include "transport_tests.hpp"

namespace {

std::string variable(const char* name, const char* otherwise) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : otherwise;
}

void skip(const std::string& why) {
  if (rank_in(MPI_COMM_WORLD) == 0) std::printf("Skipped: %s\n", why.c_str());
}

/// One piece from rank 0 to rank 1. Its rows are windows on a short array, to spare memory.
void test_message_past_2_gib(const mpi::Options& options) {
  constexpr int64_t rows = 2051;
  constexpr int64_t columns = (1 << 17) + 1;
  if (variable("NDCOPY_TEST_HUGE", "").empty()) {
    return skip("this takes 7 GiB of memory; set NDCOPY_TEST_HUGE=1 to run it");
  }
  const int rank = rank_in(MPI_COMM_WORLD);
  std::vector<int64_t> line(rows + columns);
  std::iota(line.begin(), line.end(), 1);
  nd::Buffer<int64_t> received{{}, static_cast<size_t>(rank == 1 ? rows * columns : 0)};
  mpi::Exchange exchange = mpi::plan_redistribution(
      MPI_COMM_WORLD, {rows, columns}, {{{0, 0}, received.view({rank == 1 ? rows : 0, columns})}},
      {{{0, 0}, nd::view(line.data(), {rank == 0 ? rows : 0, columns}, {1, 1})}}, options);
  exchange.run();
  if (rank == 1) CHECK(exchange.traffic().bytes_received > int64_t{1} << 31);
  for (int64_t row = 0; row < rows && rank == 1; ++row) {
    CHECK(std::memcmp(received.data() + row * columns, &line[row], columns * 8) == 0);
  }
  sleep_until_all_arrive(MPI_COMM_WORLD);
}

/// As `is_needed` in devices.hpp.
bool may_be_missing(const std::string& backend) {
  if (backend == "cuda") return variable("NDCOPY_TEST_NEEDS_GPU", "unset") == "unset";
  return backend == "opencl" &&
         variable("NDCOPY_TEST_NEEDS", "").find(backend) == std::string::npos;
}

void run_suite(const std::string& suite, const std::string& backend) {
  nd::Device device;
  try {
    device = nd::Device{backend};
  } catch (const nd::Error& error) {
    if (!may_be_missing(backend)) throw;
    return skip(error.what());
  }
  if (suite == "contract") return test_contract(device), test_transport(device);
  if (suite == "huge") {
    test_message_past_2_gib({.messages_only = true});
    return test_message_past_2_gib({});
  }
  CHECK(suite == "random");
  test_random_decompositions(device, std::stoull(variable("NDCOPY_TEST_SEED", "1")),
                             std::stoi(variable("NDCOPY_TEST_ROUNDS", "8")));
}

}  // namespace

int main(int argc, char** argv) try {
  CHECK(argc == 3);
  const std::string not_running = "invalid_argument: MPI is not running";
  CHECK_REFUSED(not_running, mpi::plan_redistribution(MPI_COMM_WORLD, {}, {}, {}));
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  run_suite(argv[1], argv[2]);
  mpi::Exchange survivor = mpi::plan_redistribution(MPI_COMM_WORLD, {}, {}, {});
  MPI_Finalize();
  CHECK_REFUSED(not_running, survivor.run());
} catch (const std::exception& error) {
  check_at(false, error.what(), __FILE__, __LINE__);
}
