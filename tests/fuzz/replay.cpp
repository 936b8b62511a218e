// Runs a fuzz target on its seeds, with any compiler. Each line of the file is one, in hexadecimal.
// Usage: replay_seeds TARGET FILE
#include <fstream>
#include <map>
#include <string>

#include "input.hpp"

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(fuzz::Bytes)> targets{{"views", fuzz::views},
                                                             {"c_api", fuzz::c_api},
                                                             {"c_fields", fuzz::c_fields},
                                                             {"tables", fuzz::tables}};
  fuzz::require(argc == 3 && targets.contains(argv[1]), "no target and file are named");
  std::ifstream seeds{argv[2]};
  int count = 0;
  for (std::string line; std::getline(seeds, line); ++count) {
    std::vector<std::uint8_t> bytes;
    for (std::size_t at = 0; at < line.size(); at += 2)
      bytes.push_back(static_cast<std::uint8_t>(std::stoi(line.substr(at, 2), nullptr, 16)));
    targets.at(argv[1])(bytes);
  }
  fuzz::require(count > 0, "there are no seeds");
  std::printf("%d seeds passed\n", count);
} catch (const std::exception& error) {
  fuzz::require(false, error.what());
}
