// Times several ways to do one exchange, and checks each of them.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

struct Way {
  std::string name;
  std::function<void()> run;
};

struct Contest {
  std::string title;
  int repeats;
  std::function<void()> reset;     // Spoils what the exchange writes.
  std::function<bool()> is_right;  // On this rank.
  std::vector<Way> ways;           // The first is ndcopy's.
};

/// Of the slowest rank.
inline double seconds_of(const Way& way) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  way.run();
  double seconds = MPI_Wtime() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

/// Prints ndcopy's median beside the best of the others. The ways take turns, so that all meet the
/// same drift. One that takes over a second is timed once.
inline void hold(const Contest& contest) {
  for (const Way& way : contest.ways) {
    contest.reset();
    way.run();
    if (!contest.is_right())
      throw std::runtime_error{contest.title + ": " + way.name + " is wrong"};
  }
  std::vector<std::vector<double>> seconds(contest.ways.size());
  for (int repeat = 0; repeat < contest.repeats; ++repeat) {
    for (size_t i = 0; i < seconds.size(); ++i) {
      if (repeat == 0 || seconds[i][0] < 1) seconds[i].push_back(seconds_of(contest.ways[i]));
    }
  }
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != 0) return;
  for (std::vector<double>& times : seconds) std::ranges::sort(times);
  const auto median = [&](size_t i) { return seconds[i][seconds[i].size() / 2]; };
  size_t best = 1;
  for (size_t i = 2; i < seconds.size(); ++i) best = median(i) < median(best) ? i : best;
  std::printf("| %s | %.3f | %s | %.3f | %.2f |\n", contest.title.c_str(), median(0) * 1e3,
              contest.ways[best].name.c_str(), median(best) * 1e3, median(0) / median(best));
  std::fflush(stdout);
}

/// Calls `body` with the program's one argument, or else with `usual`.
inline int run_with_mpi(int argc, char** argv, int usual, void (*body)(int)) try {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    std::puts("| exchange | ms | fastest other way | ms | ratio |\n|---|---|---|---|---|");
  body(argc > 1 ? std::stoi(argv[1]) : usual);
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
