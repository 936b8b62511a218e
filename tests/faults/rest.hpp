// Whether the process's threads have stopped polling.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <thread>

namespace faults {

/// How often the threads have gone to sleep, by name.
inline std::map<std::string, long> count_naps() {
  std::map<std::string, long> naps;
  for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::getline(std::ifstream{task.path() / "comm"}, name);
    std::ifstream status{task.path() / "status"};
    for (std::string word; status >> word;) {
      if (word == "voluntary_ctxt_switches:" && status >> word) naps[name] += std::stol(word);
    }
  }
  return naps;
}

/// The thread behind the gates naps thousands of times a second for as long as it has work.
inline testing::AssertionResult threads_come_to_rest() {
  std::map<std::string, long> naps;
  for (int tries = 0; tries < 10; ++tries) {
    std::map<std::string, long> before = count_naps();
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
    naps = count_naps();
    long total = 0;
    for (auto& [name, count] : naps) total += count -= before[name];
    if (naps.contains("ndcopy gates") && total < 20) return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "naps in 200 ms: " << testing::PrintToString(naps);
}

}  // namespace faults
