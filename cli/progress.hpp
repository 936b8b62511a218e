#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

namespace cli {

/// A line on standard error that says what is running while it lives. Shows only on a terminal.
class Progress {
 public:
  Progress(size_t index, size_t count, std::string_view name) {
    std::fflush(stdout);
    if (shown_) fmt::print(stderr, "[{}/{}] {:.60}", index + 1, count, name);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_) std::fputs("\r\x1b[K", stderr);
  }

 private:
  bool shown_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace cli
