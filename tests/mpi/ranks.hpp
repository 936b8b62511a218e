// Checks for programs of several ranks. A failed one ends them all, as the others would wait for
// this one for ever.
#pragma once

#include <chrono>
#include <cstdio>
#include <ndcopy/mpi/exchange.hpp>
#include <ndcopy/ndcopy.hpp>
#include <string>
#include <thread>

namespace nd = ndcopy;
namespace mpi = ndcopy::mpi;

/// The case under way, for the report of a failure.
inline std::string current_case;

inline int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

inline int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

inline void check_at(bool holds, const std::string& what, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: in %s, failed: %s\n", file, line, current_case.c_str(),
               what.c_str());
  std::abort();
}

#define CHECK(...) check_at(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)

/// A barrier that leaves the cores to the ranks that still work.
inline void sleep_until_all_arrive(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

/// What `call` throws, as "code: message", or "ok".
template <class Call>
std::string error_of(const Call& call) {
  try {
    call();
  } catch (const nd::Error& error) {
    return std::string{to_string(error.code())} + ": " + error.what();
  }
  return "ok";
}

/// The error starts with `start`, as in "shape_mismatch: rank 1: it asks for".
#define CHECK_REFUSED(start, ...)                                                \
  do {                                                                           \
    const std::string error = error_of([&] { static_cast<void>(__VA_ARGS__); }); \
    check_at(error.starts_with(start), error, __FILE__, __LINE__);               \
  } while (false)
